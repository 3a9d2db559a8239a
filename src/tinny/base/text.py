"""Text on its way to a person's terminal."""

import _thread
import os
import sys


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it stays one line of text on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def one_line(said: bytes | str) -> str:
    """The end of another program's complaint, for a message of ours."""
    text = said if isinstance(said, str) else said.decode(errors="replace")
    return printable(" ".join(text[-2000:].split())) or "it gave no reason"


def is_utf8(path: str) -> bool:
    """Python keeps the other bytes of a name as halves of surrogate pairs."""
    return not any("\ud800" <= character <= "\udfff" for character in path)


class _StatusLine:
    """The line of the terminal that `Progress` redraws. Hold `lock`."""

    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self._text = ""

    def is_possible(self) -> bool:
        return os.isatty(2) and os.environ.get("TERM") != "dumb"

    def draw(self, text: str) -> None:
        self._put(f"tinny: {printable(text)}")

    def clear(self) -> None:
        self._put("")

    def _put(self, text: str) -> None:
        if text == self._text:
            return
        try:
            if os.tcgetpgrp(2) == os.getpgrp():  # a job in the background leaves the screen alone
                width = os.get_terminal_size(2).columns or 80
                # A row of spaces wraps only after an unfinished line, which is thus kept.
                spaces = "" if self._text else " " * width
                os.write(2, f"\x1b[0;2m{spaces}\r{_cut(text, width - 1)}\x1b[K\x1b[m".encode(errors="replace"))
                self._text = text
                return
        except OSError:
            pass  # the terminal is gone, or is not ours
        self._text = ""


status_line = _StatusLine()


def _cut(text: str, width: int) -> str:
    """Any character beyond ASCII may be two cells wide."""
    text = text[:width]
    while len(text) + sum(not each.isascii() for each in text) > width:
        text = text[:-1]
    return text


def say(message: str) -> None:
    """Tell the user something that is not a result. Pass outside text through `printable` if it may span lines."""
    lines = "\n".join(map(printable, message.split("\n")))
    try:
        with status_line.lock:
            status_line.clear()
            print(f"tinny: {lines}\n".replace("\n", _line_end()), end="", file=sys.stderr, flush=True)
    except OSError:
        pass  # the terminal is gone, and the work must still be finished


def _line_end() -> str:
    """While a box has the terminal, that is raw and adds no carriage return itself."""
    if not os.isatty(2):
        return "\n"
    import termios

    try:
        return "\n" if termios.tcgetattr(2)[1] & termios.OPOST else "\r\n"
    except termios.error:  # it has been hung up
        return "\n"


def has_terminal() -> bool:
    """Whether a person can be asked."""
    return os.isatty(0) and os.isatty(2)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def first_few(names: list[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def size_text(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else f"{size} B"


def did_you_mean(word: str, choices: list[str] | tuple[str, ...]) -> str:
    import difflib

    return "".join(f" (did you mean {match}?)" for match in difflib.get_close_matches(word, choices, 1, 0.7))


def token_count(tokens: int) -> str:
    for size, unit in ((1_000_000, "M"), (1000, "K")):
        if tokens >= size:
            return f"{tokens / size:.{1 if tokens % size else 0}f}{unit}"
    return str(tokens)
