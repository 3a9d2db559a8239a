"""Text on its way to a person's terminal."""

import os
import sys


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it stays one line of text on a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Tell the user something that is not a result. Pass outside text through `printable` if it may span lines."""
    lines = "\n".join(map(printable, message.split("\n")))
    try:
        print(f"tinny: {lines}", file=sys.stderr, flush=True)
    except OSError:
        pass  # the terminal is gone, and the work must still be finished


def has_terminal() -> bool:
    """Whether a person can be asked."""
    return os.isatty(0) and os.isatty(2)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
