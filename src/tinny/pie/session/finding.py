"""Where sessions are kept, and ways to get one: new, the latest, by id or path, from a list, or as a copy."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from tinny.base.files import list_folder
from tinny.base.pi_layout import session_folder_name
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.pie.messages import Json, text_of
from tinny.pie.session.entries import Entry, chained, role_of
from tinny.pie.session.file import Session
from tinny.pie.session.lines import decode
from tinny.pie.session.shapes import is_entry, is_header

_MAX_HEADER_BYTES = 1 << 20


class Found(Record):
    path: str
    id: str
    cwd: str
    modified: float
    parent: str | None


class Listed(Found):
    name: str | None
    first_message: str
    message_count: int


class Shelf(Record):
    """The sessions of the working folder `cwd`. `custom` is a folder given by flag, variable or setting."""

    agent_dir: str
    cwd: str
    custom: str | None = None

    @property
    def folder(self) -> str:
        return self.custom or os.path.join(self.agent_dir, "sessions", session_folder_name(self.cwd))

    def new(self, session_id: str | None = None, parent: str | None = None) -> Session:
        return Session.create(self.cwd, self.folder, session_id, parent)

    def latest(self) -> Session:
        """For `--continue`: the session that was written last, or a new one. It runs in `cwd`."""
        found = next(self._found(), None)
        session = Session.open(found.path, self.cwd) if found else self.new()
        session.cwd = self.cwd
        return session

    def with_id(self, session_id: str) -> Found | None:
        return next((found for found in self._found() if found.id == session_id), None)

    def locate(self, path_or_id: str) -> tuple[str, str | None]:
        """The file that a path, an id or the start of one means; and its working folder, if an id led elsewhere."""
        if "/" in path_or_id or path_or_id.endswith(".jsonl"):
            return os.path.normpath(os.path.join(self.cwd, os.path.expanduser(path_or_id))), None
        for everywhere in (False, True):
            close = [found for found in self._found(everywhere) if found.id.startswith(path_or_id)]
            close = [found for found in close if found.id == path_or_id] or close
            if len(ids := sorted({found.id for found in close})) > 1:
                message = f"{len(ids)} sessions have an id that starts with {path_or_id!r}: {', '.join(ids[:5])}"
                raise Problem("session_ambiguous", message, fix="give more of the id", status=BAD_INPUT)
            if close:
                return close[0].path, close[0].cwd if everywhere else None
        fix = "give its path, or pick one with --resume on a terminal"
        raise Problem("session_not_found", f"no session matches {path_or_id!r}", fix=fix, status=NOT_FOUND)

    def listing(self, *, everywhere: bool = False) -> Iterator[Listed]:
        """Newest first. Each file is read only when its turn comes, and little of it is parsed."""
        for found in self._found(everywhere):
            with suppress(OSError):
                yield _listed(found)

    def fork_file(self, path: str, session_id: str | None = None) -> Session:
        """For `--fork`: the whole tree of a session, which may be in use, as a new session of `cwd`."""
        if session_id and self.with_id(session_id):
            message = f"there is a session with the id {session_id} already"
            raise Problem("session_exists", message, fix="pick another id", status=BAD_INPUT)
        source = Session.read(path)
        copy = Session.create(self.cwd, self.folder, session_id, os.path.abspath(path), source.entries)
        copy.warnings = source.warnings
        return copy

    def fork(self, session: Session, entry_id: str) -> tuple[Session, str]:
        """A new session that stops just before one of the user's messages, and that message's text."""
        entry = session.entry(entry_id)
        if role_of(entry) != "user":
            fix = "fork from one of the user's messages"
            raise Problem("entry_not_forkable", f"cannot fork from entry {entry_id}", fix=fix, status=BAD_INPUT)
        return self.copy_to(session, entry.get("parentId")), text_of(entry["message"].get("content") or "")

    def clone(self, session: Session) -> Session:
        return self.copy_to(session, session.leaf)

    def copy_to(self, session: Session, entry_id: str | None) -> Session:
        """A new session with the branch that ends at this entry. It is in memory if `session` is."""
        entries = _with_labels_last(session.path_to(entry_id), session.labels)
        return Session.create(session.cwd, self.folder if session.path else None, None, session.path, entries)

    def _found(self, everywhere: bool = False) -> Iterator[Found]:
        root = os.path.join(self.agent_dir, "sessions")
        folders = [self.folder]
        if everywhere and not self.custom:
            folders = [os.path.join(root, name) for name in list_folder(root)]
        dated = []
        for folder in folders:
            with suppress(OSError):
                for name in list_folder(folder):
                    if name.endswith(".jsonl") and os.path.isfile(path := os.path.join(folder, name)):
                        dated.append((os.path.getmtime(path), path))
        for modified, path in sorted(dated, reverse=True):
            if header := _header(path):
                cwd = str(header.get("cwd") or "")
                # /a/b and /a-b share a default folder, so even there the header decides.
                if everywhere or self._is_here(cwd):
                    yield Found(path, header["id"], cwd, modified, header.get("parentSession"))

    def _is_here(self, cwd: str) -> bool:
        if cwd and os.path.realpath(cwd) == os.path.realpath(self.cwd):
            return True
        return not self.custom and not (os.path.isdir(cwd) and self.replace(cwd=cwd).folder == self.folder)


def forkable(session: Session) -> list[Json]:
    """The user's messages, as `entryId` and `text`."""
    texts = ((e["id"], text_of(e["message"].get("content") or "")) for e in session.entries if role_of(e) == "user")
    return [{"entryId": entry_id, "text": text} for entry_id, text in texts if text]


def _with_labels_last(path: list[Entry], labels: dict[str, Entry]) -> list[Entry]:
    """Labels hold for the whole tree, so the path's own give way to those in force."""
    kept: list[Entry] = []
    successor: dict[str, str] = {}
    for entry in reversed(path):
        if entry["type"] != "label":
            kept.append(entry)
        elif kept:
            successor[entry["id"]] = kept[-1]["id"]
    kept = [
        {**entry, "firstKeptEntryId": successor[first]}
        if entry["type"] == "compaction" and (first := entry.get("firstKeptEntryId")) in successor
        else entry
        for entry in reversed(kept)
    ]
    return chained([*kept, *(labels[entry["id"]] for entry in kept if entry["id"] in labels)])


def _header(path: str) -> Json | None:
    with suppress(OSError), open(path, "rb") as file:
        lines = iter(lambda: file.readline(_MAX_HEADER_BYTES), b"")
        header: Json = decode(next(filter(bytes.strip, lines), b""))
        return header if is_header(header) else None
    return None


def _listed(found: Found) -> Listed:
    name, first, messages = None, "", 0
    with open(found.path, "rb") as file:
        for line in file:
            if first and line.startswith(b'{"type":"message"'):
                messages += 1
            elif isinstance(entry := decode(line), dict) and is_entry({"id": "", **entry}):  # version 1 has no ids
                if entry["type"] == "session_info":
                    name = str(entry.get("name") or "").strip() or None
                elif entry["type"] == "message":
                    messages += 1
                    if not first and role_of(entry) == "user":
                        first = text_of(entry["message"].get("content") or "")
    return Listed(**found.as_dict(), name=name, first_message=first, message_count=messages)
