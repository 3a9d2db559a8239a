"""Hide real keys that a server repeats in its reply, without holding a stream up."""

from __future__ import annotations

from collections.abc import Collection

from tinny.gate.exchange import Watcher
from tinny.gate.messages import Head

# A piece is held back only if it ends in this much of a key. Less could be chance, and a stream must not wait on
# chance. If the key does follow, the rest of it is hidden.
TELLING_BYTES = 8


class EchoFilter(Watcher):
    def __init__(self, hidden: dict[bytes, bytes], links: Collection[bytes] = ()) -> None:
        """`hidden` maps each real value to what stands for it in a header. In a body it becomes as many stars.

        Those in `links` are parts of addresses that must still work, so they get their stand-in there too, and whole.
        """
        self._links = {real for real in links if len(real) == len(hidden[real])}
        self._hidden = sorted(hidden.items(), key=lambda item: -len(item[0]))
        self._tail = b""
        self._shown = 0  # how much of the tail the box already has

    def reply_head(self, head: Head) -> None:
        for real, stand_in in self._hidden:
            head.text = head.text.replace(real, stand_in)
            head.headers = [(name, value.replace(real, stand_in)) for name, value in head.headers if real not in name]

    def reply_body(self, piece: bytes, *, last: bool) -> bytes:
        if not self._hidden:
            return piece
        data = self._tail + piece
        for real, stand_in in self._hidden:
            data = data.replace(real, stand_in if real in self._links else b"*" * len(real))
        starts = (_unfinished(data, real, 1 if real in self._links else TELLING_BYTES) for real, _ in self._hidden)
        doubt = len(data) if last else min(starts)
        end, keep = max(doubt, self._shown), min(doubt, max(len(data) - TELLING_BYTES, 0))
        passed = data[self._shown : end]
        self._tail, self._shown = data[keep:], end - keep
        return passed


def _unfinished(data: bytes, real: bytes, telling: int) -> int:
    """Where the telling start of `real` with which `data` ends begins; else the length of `data`."""
    start = real[: min(telling, len(real) // 2)]
    at = data.find(start, max(len(data) - len(real), 0))
    while at >= 0 and not real.startswith(data[at:]):
        at = data.find(start, at + 1)
    return at if at >= 0 else len(data)
