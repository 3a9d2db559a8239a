"""What the editor offers for `/command`, `@file` and, on Tab, a path."""

from __future__ import annotations

import asyncio
import heapq
import itertools
import os
import re
from collections.abc import Callable, Iterable, Mapping

from prompt_toolkit.buffer import Buffer

from tinny.pie.tools.ignoring import entries, walk
from tinny.pie.tui.screen import Item

MOST_FILES, MOST_OFFERS = 100_000, 50
_FILE = re.compile(r'(?:^|(?<=\s))@(?:"[^"]*|[^\s"]*)\Z')


def best(query: str, names: Iterable[str]) -> list[str]:
    """Those with the query's letters in order: first the ones whose last part starts with it, then the short ones."""
    query = query.lower()
    loose = re.compile("".join(f"[^{re.escape(c)}]*+{re.escape(c)}" for c in query)).match

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        last = name.lower().rstrip("/").rpartition("/")[2]
        return not last.startswith(query), query not in last, query not in name.lower(), len(name)

    return heapq.nsmallest(MOST_OFFERS, (name for name in names if loose(name.lower())), key=rank)


class Completion:
    """An offer's value replaces the word before the cursor."""

    def __init__(self, buffer: Buffer, commands: Callable[[], Mapping[str, str]], changed: Callable[[], None]) -> None:
        self._buffer, self._commands, self._changed = buffer, commands, changed
        self.offers: list[Item] = []
        self.at = 0
        self.word = ""
        self._files: list[str] | None = None  # kept while one name is typed
        self._search: asyncio.Task[None] | None = None

    def close(self) -> None:
        if self._search:
            self._search.cancel()
        self.offers, self.at, self._files, self._search = [], 0, None, None

    def update(self, cwd: str, *, asked: bool = False) -> None:
        before = self._buffer.document.text_before_cursor[-500:]
        if file := _FILE.search(before):
            self.word = file[0]
            self._search = self._search or asyncio.create_task(self._find(cwd))
            return
        self.close()
        if re.fullmatch(r"/[^\s/]*", before):
            commands, self.word = self._commands(), before
            names = best(before[1:], commands) if before[1:] else commands
            self.offers = [Item(name, f"/{name} ", commands[name]) for name in names]
        if asked and not self.offers:
            self.word = re.split(r"\s", before)[-1]
            self.offers = [Item(path, path + " " * (path[-1] != "/")) for path in _beside(self.word, cwd)]
            if len(self.offers) == 1:
                self.accept()

    async def _find(self, cwd: str) -> None:
        """In a thread, since a project can be large."""
        word = None
        while word != self.word:
            query = (word := self.word)[1:].lstrip('"')
            if not query or query.startswith(("/", "~", "./", "../")):
                paths = _beside(query, cwd)
            else:
                self._files = self._files or await asyncio.to_thread(_all_files, cwd)
                paths = await asyncio.to_thread(best, query, self._files)
        self.offers, self.at, self._search = [Item(path, _mention(path)) for path in paths], 0, None
        self._changed()

    def accept(self) -> None:
        self._buffer.save_to_undo_stack()
        self._buffer.delete_before_cursor(len(self.word))
        self._buffer.insert_text(self.offers[self.at].value)
        self.close()


def _mention(path: str) -> str:
    quote = '"' * (" " in path)
    return f"@{quote}{path}" if path.endswith("/") else f"@{quote}{path}{quote} "


def _all_files(cwd: str) -> list[str]:
    start = len(os.path.join(cwd, ""))
    return [entry.path[start:] + "/" * os.path.isdir(entry) for entry in itertools.islice(walk(cwd), MOST_FILES)]


def _beside(typed: str, cwd: str) -> list[str]:
    folder, start = os.path.split(typed)
    found = entries(os.path.join(cwd, os.path.expanduser(folder)))
    fitting = (one for one in found if one.name.lower().startswith(start.lower()) and (start or one.name[0] != "."))
    return [os.path.join(folder, one.name) + "/" * os.path.isdir(one) for one in itertools.islice(fitting, MOST_OFFERS)]
