"""WebSocket frames: bytes in, whole messages out. Nothing here does I/O."""

from __future__ import annotations

from typing import NamedTuple

from tinny.gate.codings import MAX_BODY_BYTES

_FINAL, _RESERVED, _CONTROL, _MASKED = 0x80, 0x70, 0x08, 0x80


class Message(NamedTuple):
    raw: bytes  # its frames
    data: bytes | None  # None for a ping, a pong or a close


class Frames:
    """`feed` raises ValueError for a message past the limit, or one that needs an extension."""

    def __init__(self) -> None:
        self._pending, self._raw, self._data = bytearray(), bytearray(), bytearray()

    def feed(self, chunk: bytes) -> list[Message]:
        pending, found = self._pending, []
        pending += chunk
        while len(pending) >= 2:
            first, short = pending[0], pending[1] & ~_MASKED
            mask_at = 2 + {126: 2, 127: 8}.get(short, 0)
            start = mask_at + (4 if pending[1] & _MASKED else 0)
            if len(pending) < start:
                break
            end = start + (short if short < 126 else int.from_bytes(pending[2:mask_at]))
            if first & _RESERVED:
                raise ValueError("a message is compressed, which was not agreed")
            if len(self._raw) + end > MAX_BODY_BYTES:
                raise ValueError(f"a message is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
            if len(pending) < end:
                break
            frame = bytes(pending[:end])
            del pending[:end]
            if first & _CONTROL:
                found.append(Message(frame, None))
                continue
            self._raw += frame
            self._data += _unmasked(frame[start:], frame[mask_at:start])
            if first & _FINAL:
                found.append(Message(bytes(self._raw), bytes(self._data)))
                self._raw, self._data = bytearray(), bytearray()
        return found


def _unmasked(data: bytes, mask: bytes) -> bytes:
    if not mask:
        return data
    size = len(data)
    return (int.from_bytes(data) ^ int.from_bytes((mask * (size // 4 + 1))[:size])).to_bytes(size)
