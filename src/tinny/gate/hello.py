"""Read the server name in a TLS ClientHello. Nothing here does I/O."""

from __future__ import annotations

MAX_HELLO_BYTES = 1 << 16
_RECORD_TYPES = range(20, 25)
_HANDSHAKE, _CLIENT_HELLO = 22, 1


def starts_tls(data: bytes) -> bool:
    return bool(data) and data[0] in _RECORD_TYPES and data[1:2] in (b"", b"\x03")


def server_names(data: bytes) -> list[bytes] | None:
    """The names in the hello that `data` starts with, or None if more is needed. ValueError if it is no hello."""
    hello, at = bytearray(), 0
    while len(hello) < 4 or len(hello) < 4 + int.from_bytes(hello[1:4]):
        end = at + 5 + int.from_bytes(data[at + 3 : at + 5])
        if end > MAX_HELLO_BYTES or (at < len(data) and data[at] != _HANDSHAKE):
            raise ValueError("not a handshake")
        if len(data) < end:
            return None
        hello += data[at + 5 : end]
        at = end
    if hello[0] != _CLIENT_HELLO:
        raise ValueError("not a ClientHello")
    rest = memoryview(hello)[38 : 4 + int.from_bytes(hello[1:4])]  # past the type, length, version and random
    for width in (1, 2, 1):  # session, ciphers, compression
        rest = _field(rest, width)[1]
    extensions = _field(rest, 2)[0] if rest else rest
    names = []
    while extensions:
        is_name = not any(extensions[:2])  # extension 0
        content, extensions = _field(extensions[2:], 2)
        entries = _field(content, 2)[0] if is_name else content[:0]
        while entries:
            name, entries = _field(entries[1:], 2)
            names.append(bytes(name))
    return names


def _field(data: memoryview, width: int) -> tuple[memoryview, memoryview]:
    """A value that `width` bytes of length precede, and what follows it."""
    end = width + int.from_bytes(data[:width])
    if end > len(data):
        raise ValueError("a field is cut short")
    return data[width:end], data[end:]
