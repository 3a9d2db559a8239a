"""A text field on prompt_toolkit's buffer, with Pi's editing actions, wrapped at words."""

from __future__ import annotations

import functools
import re

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document

from tinny.base.text import count
from tinny.pie.tui.keymap import DEFAULTS, Keymap
from tinny.pie.tui.text import Line, cells, clean, fitting

CURSOR = "[SetCursorPosition]"
HISTORY_ACTIONS = ("tui.editor.historyPrevious", "tui.editor.historyNext")
_ACTIONS = (*HISTORY_ACTIONS, "tui.input.newLine", *(name for name in DEFAULTS if name.startswith("tui.editor.")))
_PASTE = re.compile(r"\[paste #\d+, \d+ \w+\]")


class Editor:
    def __init__(self, text: str = "", *, multiline: bool = True, secret: bool = False) -> None:
        self.buffer = Buffer(document=Document(_with_tabs(text)))
        self.history: list[str] = []
        self._multiline, self._secret = multiline, secret
        self._pastes: dict[str, str] = {}  # by the mark that stands for each
        self._cuts: list[str] = []
        self._last = self._draft = ""  # the previous action; what was typed before browsing the history
        self._age = self._top = 0
        self._width = 80

    @property
    def text(self) -> str:
        return _PASTE.sub(lambda mark: self._pastes.get(mark[0], mark[0]), self.buffer.text)

    def set(self, text: str) -> None:
        self.buffer.save_to_undo_stack()
        self.buffer.document, self._age, self._last = Document(_with_tabs(text)), 0, ""

    def take(self) -> str:
        text = self.text.strip()
        if text and self.history[-1:] != [text]:
            self.history.append(text)
        self.set("")
        return text

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = _with_tabs(text) if self._multiline else " ".join(clean(text).split())
        lines = text.count("\n") + 1
        if self._multiline and (lines > 10 or len(text) > 1000):
            size = count(lines, "line") if lines > 1 else count(len(text), "character")
            self._pastes[mark := f"[paste #{len(self._pastes) + 1}, {size}]"] = text
            text = mark
        self.buffer.save_to_undo_stack()
        self.buffer.insert_text(text)

    def press(self, key: str, keymap: Keymap) -> None:
        buffer, last = self.buffer, self._last
        action = (keymap.action(key, _ACTIONS) or "").rpartition(".")[2]
        self._last = action or "type"
        if len(key) == 1 and last.startswith("jump"):
            find = buffer.document.find if last == "jumpForward" else buffer.document.find_backwards
            buffer.cursor_position += self._past_mark(find(key) or 0)
        elif action:
            if action.startswith(("delete", "yank", "newLine")):
                buffer.save_to_undo_stack()
            self._act(action, last)
        elif len(key) == 1:
            if last != "type" or key == " ":
                buffer.save_to_undo_stack()
            buffer.insert_text(clean(key))

    def _act(self, action: str, last: str) -> None:
        buffer = self.buffer
        if (reach := self._reach(action.removeprefix("cursor").removeprefix("delete"))) is not None:
            reach = self._past_mark(reach)
            if action.startswith("cursor"):
                buffer.cursor_position += reach
                return
            reach = reach or {"deleteToLineStart": -1, "deleteToLineEnd": 1}.get(action, 0)  # join the lines
            cut = buffer.delete(reach) if reach >= 0 else buffer.delete_before_cursor(-reach)
            if cut and not action.startswith("deleteChar"):
                joined = self._cuts.pop() if self._cuts and last.startswith(("deleteWord", "deleteTo")) else ""
                self._cuts.append(joined + cut if reach > 0 else cut + joined)
        elif action in ("cursorUp", "cursorDown", "pageUp", "pageDown"):
            self._move((-1 if action.endswith("Up") else 1) * (10 if action.startswith("page") else 1))
        elif action.startswith("history"):
            self._browse(1 if action == "historyPrevious" else -1)
        elif action == "newLine" and self._multiline:
            buffer.insert_text("\n")
        elif action == "undo":
            buffer.undo()
        elif action == "yank" and self._cuts:
            buffer.insert_text(self._cuts[-1])
        elif action == "yankPop" and self._cuts and last.startswith("yank"):
            buffer.delete_before_cursor(len(self._cuts[-1]))
            self._cuts.insert(0, self._cuts.pop())
            buffer.insert_text(self._cuts[-1])
        elif action == "yankPop":
            self._last = ""

    def _reach(self, where: str) -> int | None:
        """How far from the cursor that is."""
        document = self.buffer.document
        match where:
            case "Left" | "CharBackward":
                return -1
            case "Right" | "CharForward":
                return 1
            case "WordLeft" | "WordBackward":
                return document.find_previous_word_beginning() or -document.cursor_position
            case "WordRight" | "WordForward":
                return document.find_next_word_ending(include_current_position=True) or len(document.text_after_cursor)
            case "LineStart" | "ToLineStart":
                return document.get_start_of_line_position()
            case "LineEnd" | "ToLineEnd":
                return document.get_end_of_line_position()
        return None

    def _past_mark(self, reach: int) -> int:
        """As far or further, so as not to end inside the mark of a paste: with the mark broken, the paste is lost."""
        at = self.buffer.cursor_position
        for mark in _PASTE.finditer(self.buffer.text):
            if mark.start() < at + reach < mark.end():
                return (mark.end() if reach > 0 else mark.start()) - at
        return reach

    def _move(self, step: int) -> None:
        rows, at = self._rows()
        if (target := min(max(at + step, 0), len(rows) - 1)) != at:
            start, text = rows[target]
            column = cells(rows[at][1][: self.buffer.cursor_position - rows[at][0]])
            wraps = target + 1 < len(rows) and rows[target + 1][0] == start + len(text)
            place = start + min(fitting(text, column), len(text) - wraps)
            self.buffer.cursor_position += self._past_mark(place - self.buffer.cursor_position)
        elif abs(step) == 1:
            self._browse(-step)

    def _browse(self, older: int) -> None:
        if 0 <= (age := self._age + older) <= len(self.history):
            self._draft = self._draft if self._age else self.buffer.text
            text = self.history[-age] if age else self._draft
            self.buffer.document, self._age = Document(text, 0 if older > 0 and "\n" in text else None), age

    def _rows(self) -> tuple[list[tuple[int, str]], int]:
        """Where each row starts and its text, and which has the cursor."""
        rows, start = [], 0
        for line in ("•" * len(self.buffer.text) if self._secret else self.buffer.text).split("\n"):
            for row in _broken(line, self._width):
                rows.append((start, row))
                start += len(row)
            start += 1
        return rows, sum(start <= self.buffer.cursor_position for start, _ in rows) - 1

    def lines(self, width: int, most: int, placeholder: str = "") -> list[Line]:
        self._width = max(width - 2, 2)
        rows, at = self._rows()
        self._top = max(min(self._top, at, len(rows) - most), at - most + 1, 0)
        lines: list[Line] = [[("class:text", f" {text}")] for _, text in rows[self._top : self._top + most]]
        text, column = rows[at][1], self.buffer.cursor_position - rows[at][0]
        rest = ("class:text", text[column:]) if self.buffer.text else ("class:dim", placeholder)
        lines[at - self._top] = [("class:text", f" {text[:column]}"), (CURSOR, ""), rest, ("", " ")]
        return lines


@functools.lru_cache(1024)
def _broken(line: str, width: int) -> list[str]:
    line, rows, at = _visible(line), [], 0
    while at + (size := fitting(line[at : at + 4 * width], width)) < len(line):
        size = line[at : at + size].rfind(" ") + 1 or size
        rows.append(line[at : at + size])
        at += size
    return [*rows, line[at:]]


def _with_tabs(text: str) -> str:
    return "\t".join(map(clean, text.split("\t")))


def _visible(line: str) -> str:
    """One character for each, so that the cursor's place holds."""
    return line if line.isprintable() else "".join(c if clean(c) == c else " " for c in line)
