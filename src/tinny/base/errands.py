"""How a program in a box asks for something on the host, and is answered, over its terminal.

Either way a message is `ESC ] 7741 ; WORD ; BASE64 BEL`, which a terminal ignores. A request's word is one of
`tinny.keeper.errands`, and an answer's is `ok` or `no`. Nothing here does I/O.
"""

import binascii

MAX_BYTES = 10 << 20
_START, _END = b"\x1b]7741;", b"\x07"
_MAX_ENCODED = MAX_BYTES * 4 // 3 + 64


def frame(word: str, text: str = "") -> bytes:
    return b"%s%s;%s%s" % (_START, word.encode(), binascii.b2a_base64(text.encode(errors="replace"))[:-1], _END)


class Sieve:
    """Takes the messages out of a stream. Only the latest is kept, and a malformed or oversized one has no word."""

    def __init__(self) -> None:
        self.held = b""  # the end of the stream so far, if a message may begin with it
        self._body: bytearray | None = None
        self._latest: bytearray | None = None

    def feed(self, data: bytes) -> bytes:
        """Return what is not part of a message."""
        data, self.held, at, passed = self.held + data, b"", 0, []
        while at < len(data):
            if self._body is not None:
                end = _end_of_body(data, at)
                if len(self._body) <= _MAX_ENCODED:
                    self._body += data[at:end]
                if end == len(data):
                    break
                is_whole = data.startswith(_END, end)
                self._latest, self._body, at = self._body if is_whole else bytearray(), None, end + is_whole
            elif (start := data.find(_START, at)) >= 0:
                passed.append(data[at:start])
                self._body, at = bytearray(), start + len(_START)
            else:
                last = data.rfind(_START[:1], max(at, len(data) - len(_START)))
                self.held = data[last:] if last >= 0 and _START.startswith(data[last:]) else b""
                passed.append(data[at : len(data) - len(self.held)])
                break
        return b"".join(passed)

    def take(self) -> tuple[str, str] | None:
        """The word and the text of a message that has come."""
        body, self._latest = self._latest, None
        if body is None:
            return None
        word, _, encoded = body.partition(b";")
        try:
            text = binascii.a2b_base64(encoded, strict_mode=True).decode()
            return (word.decode(), text) if len(body) <= _MAX_ENCODED else ("", "")
        except ValueError:
            return "", ""


def _end_of_body(data: bytes, start: int) -> int:
    """Also at a new line or sequence, or a message that was cut off would hide all that follows it."""
    end = len(data)
    for mark in (b"\x1b", b"\r", b"\n", _END):
        if (found := data.find(mark, start, end)) >= 0:
            end = found
    return end
