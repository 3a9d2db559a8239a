"""Messages between the keeper and the box: a few fields of bytes, with file descriptors attached."""

from __future__ import annotations

import _socket  # `socket` takes 4 ms to import, on both sides of every start
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

MAX_REPLY = 1 << 16
MAX_REQUEST = 1 << 26
RECEIPT_BYTES = 8  # a link's count of the input that a command has read
LOOPBACKS = ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1"))
_MAX_DESCRIPTORS = 4


class Wire:
    """One end of a Unix stream socket. A message that is cut short, malformed or too long raises ConnectionError."""

    def __init__(self, descriptor: int) -> None:
        self.socket = _socket.socket(fileno=descriptor)

    def fileno(self) -> int:
        return self.socket.fileno()

    def close(self) -> None:
        self.socket.close()

    def send(self, *fields: bytes | str | int, descriptors: Sequence[int] = ()) -> None:
        data = sized(join_fields(*fields))
        rights = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
        sent = self.socket.sendmsg([data], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)] if rights else [])
        if sent < len(data):
            self.socket.sendall(data[sent:])

    def receive(self, limit: int = MAX_REPLY) -> tuple[list[bytes], list[int]]:
        flags = getattr(_socket, "MSG_CMSG_CLOEXEC", 0)
        head, extras, _, _ = self.socket.recvmsg(4, _socket.CMSG_SPACE(4 * _MAX_DESCRIPTORS), flags)
        descriptors = [fd for _, _, rights in extras for fd in memoryview(rights).cast("i")]
        try:
            size = int.from_bytes(head + self._read(4 - len(head)), "big")
            if not 0 < size <= limit:
                raise ConnectionError("a message of the wrong size")
            return split_fields(self._read(size)), descriptors
        except OSError:
            close_all(descriptors)
            raise

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionError("the other side has gone")
            data += more
        return bytes(data)


def wire_pair() -> tuple[Wire, int]:
    """A wire, and the descriptor of its other end."""
    ours, theirs = _socket.socketpair()
    return Wire(ours.detach()), theirs.detach()


def join_fields(*fields: bytes | str | int) -> bytes:
    return b"".join(sized(b"%d" % field if isinstance(field, int) else os.fsencode(field)) for field in fields)


def listen_on_loopback(new_socket: Callable[[int], _socket.socket], port: int) -> list[_socket.socket]:
    listeners = []
    for family, address in LOOPBACKS:
        try:
            listener = new_socket(family)
            listener.bind((address, port))
            listener.listen(_socket.SOMAXCONN)
            listeners.append(listener)
        except OSError:
            if family == _socket.AF_INET:  # IPv6 may be switched off
                raise
    return listeners


def split_fields(body: bytes) -> list[bytes]:
    fields, start = [], 0
    while start < len(body):
        end = start + 4 + int.from_bytes(body[start : start + 4], "big")
        if end > len(body):
            raise ConnectionError("a malformed message")
        fields.append(body[start + 4 : end])
        start = end
    return fields


def close_all(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def input_pipe() -> tuple[int, int]:
    """For a command's stdin. What it wrote to /dev/stdin would upset the count of what it has read."""
    ends = os.pipe()
    try:
        os.fchmod(ends[0], 0o400)
    except OSError:
        pass  # gVisor has no modes for pipes
    return ends


def sized(data: bytes) -> bytes:
    return len(data).to_bytes(4, "big") + data
