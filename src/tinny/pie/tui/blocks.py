"""The parts of a transcript. Each makes its lines only when it is on the screen, and keeps them until it changes."""

from __future__ import annotations

from tinny.base.record import Record
from tinny.base.text import count
from tinny.pie.tui.text import Line, clean, padded, under, wrap


class Look(Record):
    width: int = 80
    rich: bool = False  # Markdown and highlighting, which the first paint does without
    expanded: bool = False
    thinking: bool = True
    expand_key: str = ""


class Block:
    gap = True  # an empty line goes before it
    _look: Look | None = None
    _lines: list[Line]

    def __init__(self, text: str = "") -> None:
        self.text = text

    def lines(self, look: Look) -> list[Line]:
        if look is not self._look:
            lines = self.draw(look)
            self._look, self._lines = look, [[], *lines] if lines and self.gap else lines
        return self._lines

    def changed(self) -> None:
        self._look = None

    def source(self) -> str:
        """What a search looks at."""
        return self.text

    def draw(self, look: Look) -> list[Line]:
        return inset(markdown(clean(self.text), look), "class:text")


class Thought(Block):
    first = True  # of the pieces of one thought

    def draw(self, look: Look) -> list[Line]:
        folded: list[Line] = [[("", "Thinking…")]] if self.first and self.text.strip() else []
        return inset(markdown(clean(self.text), look) if look.thinking else folded, "class:thinkingText italic")


class Note(Block):
    def __init__(self, text: str, color: str) -> None:
        self.text, self._color = text, color

    def draw(self, look: Look) -> list[Line]:
        return inset(wrap([("", clean(self.text))], look.width - 2), f"class:{self._color}")


class Prompt(Block):
    def draw(self, look: Look) -> list[Line]:
        text = clean(self.text)
        if text.startswith('<skill name="') and not look.expanded:
            name, rest = text.split('"')[1], text.partition("</skill>")[2].strip()
            text = f"/skill:{name} {rest}"
        return panel(folded(text, "class:userMessageText", 30, look), "border", "userMessageBg", look)


class Aside(Block):
    """A summary, or an extension's message."""

    def __init__(self, title: str, text: str, *, folds: bool) -> None:
        self._title, self.text, self._folds = title, text, folds

    def draw(self, look: Look) -> list[Line]:
        hidden = self._folds and not look.expanded
        hint = f" ({look.expand_key} shows it)" * hidden
        lines = wrap([("class:customMessageLabel bold", clean(self._title)), ("class:dim", hint)], look.width - 3)
        body = [] if hidden else markdown(clean(self.text), look.replace(width=look.width - 1))
        lines += [under("class:customMessageText", line) for line in body]
        return panel(lines, "customMessageLabel", "customMessageBg", look)


def markdown(text: str, look: Look) -> list[Line]:
    if not look.rich:
        return wrap([("", text.strip())], look.width - 2) if text.strip() else []
    from tinny.pie.tui.markdown import rendered

    return rendered(text, look.width - 2)


def inset(lines: list[Line], style: str) -> list[Line]:
    return [[("", " "), *under(style, line)] for line in lines]


def panel(lines: list[Line], bar: str, ground: str, look: Look) -> list[Line]:
    return [under(f"class:{ground}", padded([(f"class:{bar}", "▎ "), *line], look.width)) for line in lines]


def folded(text: str, style: str, most: int, look: Look, *, tail: bool = False) -> list[Line]:
    """The first or the last rows of clean text for a panel, unless it is expanded."""
    lines = text.split("\n")
    if look.expanded:
        return wrap([(style, text)], look.width - 3)
    room = (most + 1) * look.width
    kept = "\n".join(lines[-most:])[-room:] if tail else "\n".join(lines[:most])[:room]
    rows = wrap([(style, kept)], look.width - 3)
    if len(lines) <= most and len(rows) <= most:
        return rows
    hint = more(max(len(lines) - most, 1), look)
    return hint + rows[-most:] if tail else rows[:most] + hint


def more(lines: int, look: Look) -> list[Line]:
    return wrap([("class:dim", f"… {count(lines, 'more line')} ({look.expand_key})")], look.width - 3)
