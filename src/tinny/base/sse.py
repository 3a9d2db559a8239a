"""Server-sent events: bytes in, the data of each whole event out. Nothing here does I/O."""

MAX_EVENT = 32 << 20


class BrokenStream(ValueError):
    """The bytes are not a stream of events, and nothing more can be read from them."""


class EventParser:
    """Names and ids are dropped: every model API repeats an event's name in its data."""

    def __init__(self, limit: int = MAX_EVENT) -> None:
        self._limit = limit
        self._pending = bytearray()
        self._after_cr = False
        self._encoding = "utf-8-sig"  # only the first event may have a BOM

    def feed(self, chunk: bytes) -> list[str]:
        if not chunk:
            return []
        half_of_crlf, self._after_cr = self._after_cr and chunk.startswith(b"\n"), chunk.endswith(b"\r")
        if half_of_crlf or b"\r" in chunk:
            chunk = chunk[half_of_crlf:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        pending = self._pending
        searched = max(len(pending) - 1, 0)
        pending += chunk
        if len(pending) > self._limit and max(map(len, pending.split(b"\n\n"))) > self._limit:
            raise BrokenStream(f"an event is longer than {self._limit} bytes")
        end = pending.rfind(b"\n\n", searched)
        if end < 0:
            return []
        text, self._encoding = pending[:end].decode(self._encoding, "replace"), "utf-8"
        del pending[: end + 2]
        found = []
        for event in text.split("\n\n"):
            before, _, data = event.partition("data: ")
            if data and "\n" not in data and (not before or (before[-1] == "\n" and "data" not in before)):
                found.append(data)  # one line of data, as nearly all have
            elif data := _data_of(event):
                found.append(data)
        return found


def _data_of(event: str) -> str:
    fields = (line.partition(":") for line in event.split("\n"))
    return "\n".join(value.removeprefix(" ") for name, _, value in fields if name == "data")
