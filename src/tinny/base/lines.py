"""Cut a stream of bytes into lines of a bounded length. Nothing here does I/O."""


class Lines:
    """Only LF ends a line. Blank ones are left out. One over `limit` is dropped as it comes, and given as None."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held: bytearray | None = bytearray()

    def feed(self, data: bytes) -> list[bytes | None]:
        lines: list[bytes | None] = []
        for index, piece in enumerate(data.split(b"\n")):
            if index:
                if self._held is not None and self._held.strip():
                    lines.append(bytes(self._held))
                self._held = bytearray()
            if self._held is not None:
                self._held += piece
                if len(self._held) > self._limit:
                    self._held = None
                    lines.append(None)
        return lines
