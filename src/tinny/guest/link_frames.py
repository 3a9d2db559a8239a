"""The frames of a link: the one byte stream between the keeper and a box whose sockets the host cannot share.

Each side begins with GREETING, and skips what comes before the other's. A frame is a kind, a channel and a body.
"""

from __future__ import annotations

GREETING = b"\n\xfftinny link 1\xff\n"
DATA = 0  # bytes of a stream, within its credit
CREDIT = 1  # so many more bytes may be sent
END = 2  # no more bytes will be sent
DEAF = 3  # no more bytes are wanted
OPEN = 4  # a new channel; the body has fields, as on a wire
MESSAGE = 5  # of a session, with such fields

FIRST_ACCEPTED = 1 << 62  # the keeper's channels have lower numbers, and the guest's have higher
MAX_DATA = 1 << 16
MAX_NOISE = 1 << 20
_HEAD = 13


def frame(kind: int, channel: int, body: bytes = b"") -> bytes:
    return bytes((kind,)) + channel.to_bytes(8, "big") + len(body).to_bytes(4, "big") + body


class FrameReader:
    """Takes bytes and returns frames. What breaks the format raises ConnectionError."""

    def __init__(self, max_body: int) -> None:
        self.greeted = False
        self._max_body, self._held = max_body, bytearray()

    @property
    def noise(self) -> bytes:
        """What has come in place of the greeting."""
        return b"" if self.greeted else bytes(self._held)

    def feed(self, data: bytes) -> list[tuple[int, int, bytes]]:
        held, frames, at = self._held, [], 0
        held += data
        if not self.greeted:
            at = held.find(GREETING, max(0, len(held) - len(data) - len(GREETING)))
            if at < 0:
                if len(held) > MAX_NOISE:
                    raise ConnectionError("no greeting")
                return []
            self.greeted, at = True, at + len(GREETING)
        while len(held) - at >= _HEAD:
            kind, size = held[at], int.from_bytes(held[at + 9 : at + _HEAD], "big")
            if kind > MESSAGE or size > self._max_body:
                raise ConnectionError("a malformed frame")
            if (end := at + _HEAD + size) > len(held):
                break
            frames.append((kind, int.from_bytes(held[at + 1 : at + 9], "big"), bytes(held[at + _HEAD : end])))
            at = end
        del held[:at]
        return frames
