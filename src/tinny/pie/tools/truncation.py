"""Cut text to what a model is shown, and describe the cut as Pi does."""

from tinny.pie.messages import Json

MAX_LINES = 2000
MAX_BYTES = 50 * 1024
ANY_LINES = 2**53 - 1


class Tally:
    """The size of a stream that is not kept whole."""

    def __init__(self, data: bytes = b"") -> None:
        self.size = self.newlines = 0
        self.open_line = False
        self.add(data)

    def add(self, data: bytes) -> None:
        if data:
            self.size += len(data)
            self.newlines += data.count(b"\n")
            self.open_line = not data.endswith(b"\n")

    @property
    def lines(self) -> int:
        return self.newlines + self.open_line

    def fits(self, max_lines: int = MAX_LINES) -> bool:
        return self.size <= MAX_BYTES and self.lines <= max_lines


def keep_head(start: bytes, whole: Tally, max_lines: int = MAX_LINES) -> Json:
    """`start` is all of the stream, or more than `MAX_BYTES` of it."""
    if whole.fits(max_lines):
        return _cut(start, whole.lines, whole, max_lines)
    lines = start[: MAX_BYTES + 1].split(b"\n")[:-1][:max_lines]
    return _cut(b"\n".join(lines), len(lines), whole, max_lines) | {"firstLineExceedsLimit": not lines}


def keep_tail(end: bytes, whole: Tally) -> Json:
    """`end` is all of the stream, or well over `MAX_BYTES` of it."""
    if whole.fits():
        return _cut(end, whole.lines, whole, MAX_LINES)
    window = end.removesuffix(b"\n")[-MAX_BYTES - 1 :]
    lines = window.split(b"\n")
    partial = False
    if len(window) > MAX_BYTES and len(lines) <= MAX_LINES:
        if partial := bool(lines[0].strip()) and not b"".join(lines[1:]).strip():
            lines[0] = lines[0][1:].lstrip(bytes(range(0x80, 0xC0)))  # start on a whole character
        else:
            del lines[0]
    lines = lines[-MAX_LINES:]
    return _cut(b"\n".join(lines), len(lines), whole, MAX_LINES) | {"lastLinePartial": partial}


def _cut(kept: bytes, lines: int, whole: Tally, max_lines: int) -> Json:
    truncated = not whole.fits(max_lines)
    return {
        "content": kept.decode(errors="replace"),
        "truncated": truncated,
        "truncatedBy": ("lines" if lines >= max_lines else "bytes") if truncated else None,
        "totalLines": whole.lines,
        "totalBytes": whole.size,
        "outputLines": lines,
        "outputBytes": len(kept),
        "lastLinePartial": False,
        "firstLineExceedsLimit": False,
        "maxLines": max_lines,
        "maxBytes": MAX_BYTES,
    }


def showing(cut: Json, first: int, total: int) -> str:
    limit = " (50.0KB limit)" if cut["truncatedBy"] == "bytes" else ""
    return f"Showing lines {first}-{first + cut['outputLines'] - 1} of {total}{limit}"
