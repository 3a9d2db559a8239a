"""What takes the editor's place to ask something: a list, or a text field."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from tinny.base.text import count
from tinny.pie.tui.editor import Editor
from tinny.pie.tui.keymap import Keymap
from tinny.pie.tui.screen import Item, Picked
from tinny.pie.tui.text import Line, cells, clean, clipped, one_line, padded, spelled, under, wrap

STEPS = {"tui.select.up": -1, "tui.select.down": 1, "tui.select.pageUp": -10, "tui.select.pageDown": 10}


def stepped(at: int, action: str, size: int) -> int:
    step = STEPS[action]
    return (at + step) % max(size, 1) if abs(step) == 1 else max(min(at + step, size - 1), 0)


def list_lines(items: Sequence[Item], at: int, width: int, most: int) -> list[Line]:
    top = max(min(at - most // 2, len(items) - most), 0)
    shown = items[top : top + most]
    detail = max((cells(one_line(item.detail)) for item in shown), default=0)
    column = max((cells(one_line(item.label)) for item in shown if item.detail), default=0)
    column = min(column, max(width - detail - 6, width // 2))
    lines = []
    for index, item in enumerate(shown, top):
        label = [("class:accent bold" if index == at else f"class:{item.color}", one_line(item.label))]
        if item.detail:
            label = [*padded(clipped(label, column), column), ("class:muted", "  " + one_line(item.detail))]
        line = clipped([("class:accent", " → " if index == at else "   "), *label], width)
        lines.append(under("class:selectedBg", padded(line, width)) if index == at else line)
    return lines + [[("class:dim", f"   {at + 1}/{len(items)}")]] * (len(items) > most)


class Dialog:
    """A text field. Page keys move through a title that is too long for the window."""

    def __init__(self, title: str, editor: Editor, keymap: Keymap, placeholder: str = "") -> None:
        self.editor, self._keymap, self._placeholder = editor, keymap, placeholder
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._title, self._page, self._pages = title, 0, 1
        self._hints = {"tui.select.confirm": "accept", "tui.select.cancel": "cancel"}

    def press(self, key: str) -> None:
        action = self._keymap.action(key, [*self._hints, *STEPS])
        if action == "tui.select.cancel":
            self.answer.set_result(None)
        elif action in STEPS and abs(STEPS[action]) > 1 and self._pages > 1:
            self._page = (self._page + STEPS[action] // 10) % self._pages
        else:
            self._act(action, key)

    def _act(self, action: str | None, key: str) -> None:
        if action == "tui.select.confirm":
            self.answer.set_result(self.editor.text)
        else:
            self.editor.press(key, self._keymap)

    def paste(self, text: str) -> None:
        self.editor.paste(text)

    def lines(self, width: int, height: int) -> list[Line]:
        first, newline, rest = self._title.partition("\n")
        title = wrap([("class:accent bold", clean(first)), ("class:text", newline + spelled(rest))], width - 2)
        hints = "  ".join(f"{self._keymap.first(action)} {hint}" for action, hint in self._hints.items() if hint)
        foot = wrap([("class:dim", clean(hints))], width - 2)
        body = self._body(width, max(min(height // 2, height - len(foot) - 4), 1))
        room = max(height - len(body) - len(foot) - 1, 1)
        self._pages = -(-len(title) // room)
        if self._pages > 1:
            hint = f"… {count(len(title) - room, 'more line')} ({self._keymap.first('tui.select.pageDown')})"
            title = [*title[self._page % self._pages * room :][:room], [("class:warning", hint)]]
        return [*([("", " "), *line] for line in title), *body, *([("", " "), *line] for line in foot)]

    def _body(self, width: int, most: int) -> list[Line]:
        return self.editor.lines(width, most, one_line(self._placeholder))


class Picker(Dialog):
    def __init__(
        self, title: str, items: Sequence[Item], at: int, query: str, actions: Mapping[str, str], keymap: Keymap
    ) -> None:
        super().__init__(title, Editor(query, multiline=False), keymap, "type to filter")
        self._hints = {**self._hints, **actions}
        self._all = self._items = items
        self._query, self._at = "", 0
        self._filter()
        wanted = items[at] if 0 <= at < len(items) else None
        self._at = next((index for index, item in enumerate(self._items) if item is wanted), 0)

    def _act(self, action: str | None, key: str) -> None:
        item = self._items[self._at] if self._items else None
        if action in STEPS:
            self._at = stepped(self._at, action, len(self._items))
        elif not action:
            self.editor.press(key, self._keymap)
            self._filter()
        elif action != "tui.select.confirm":
            self.answer.set_result(Picked(item, action, self._query))
        elif item:
            self.answer.set_result(Picked(item, None, self._query))

    def paste(self, text: str) -> None:
        super().paste(text)
        self._filter()

    def _filter(self) -> None:
        if self.editor.text != self._query:
            self._query, self._at = self.editor.text, 0
            words = self._query.lower().split()
            found = [one for one in self._all if all(word in f"{one.label} {one.detail}".lower() for word in words)]
            self._items = sorted(found, key=lambda one: not all(word in one.label.lower() for word in words))

    def _body(self, width: int, most: int) -> list[Line]:
        rows = list_lines(self._items, self._at, width, most) or [[("class:muted", "   nothing matches")]]
        return (super()._body(width, 1) if self._query or len(self._all) > 4 else []) + rows
