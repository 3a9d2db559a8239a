"""A session: a tree of entries that only grows, a position in it, and the file that keeps it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.text import count
from tinny.base.timestamps import timestamp
from tinny.pie.json_values import present
from tinny.pie.messages import Json, Message
from tinny.pie.session import lines
from tinny.pie.session.context import REWRITING, Context
from tinny.pie.session.entries import (
    EDITABLE_ROLES,
    Entry,
    fitted,
    message_of,
    millis_of,
    new_entry_id,
    new_header,
    role_of,
    time_in_name,
)
from tinny.pie.session.journal import Journal, read_session


class Session:
    """Make one with `create`, `open`, `read` or `in_memory`. Show the user its `warnings`, and `close` it."""

    def __init__(self, header: Json, entries: Iterable[Entry] = (), path: str | None = None) -> None:
        self.header = header
        self.id: str = header["id"]
        self.cwd: str = header.get("cwd") or os.getcwd()
        self.path = path  # None if nothing is saved; the file appears with the first user or assistant message
        self.entries = list(entries)  # in the file's order
        self.by_id = {entry["id"]: entry for entry in self.entries}
        self.leaf: str | None = self.entries[-1]["id"] if self.entries else None
        self.name: str | None = None
        self.labels: dict[str, Entry] = {}  # the `label` entry in force, by its target
        self.warnings: list[str] = []
        self._journal = Journal(path) if path else None
        self._written = False
        self._context: Context | None = None
        for entry in self.entries:
            if entry["type"] != "message":
                self._note(entry)

    @classmethod
    def in_memory(cls, cwd: str, session_id: str | None = None) -> Session:
        return cls(new_header(cwd, session_id))

    @classmethod
    def create(
        cls,
        cwd: str,
        folder: str | None,
        session_id: str | None = None,
        parent: str | None = None,
        entries: Iterable[Entry] = (),
    ) -> Session:
        """A new session in `folder`, or in memory if that is None. `parent` is the file that it came from."""
        header = new_header(cwd, session_id, parent)
        name = f"{time_in_name(header['timestamp'])}_{header['id']}.jsonl"
        session = cls(header, entries, os.path.abspath(os.path.join(folder, name)) if folder else None)
        if any(map(_is_conversation, session.entries)):
            session._save([])
        return session

    @classmethod
    def open(cls, path: str, cwd: str) -> Session:
        """Become the one writer of `path`. If it is missing or empty, a new session for `cwd` starts there."""
        path = os.path.abspath(path)
        if not os.path.exists(path):
            return cls(new_header(cwd), (), path)
        journal = Journal(path)
        try:
            parsed = lines.parse(journal.claim(), path)
            session = cls._loaded(parsed, path, cwd)
            session.path, session._journal, session._written = path, journal, True
            if parsed.torn:
                session.warnings[-1] += f" and moved to {journal.set_aside(parsed.torn)}"
            if parsed.migrated and parsed.damaged:  # rewriting would drop those lines
                fix = f"repair line {parsed.damaged[0]}, or continue a copy with --fork {path}"
                raise Problem("session_damaged", f"{path} is of an older version and damaged", fix=fix)
            if parsed.migrated or parsed.header is None:
                journal.replace(lines.encode([session.header, *session.entries]))
        except BaseException:
            journal.close()
            raise
        return session

    @classmethod
    def read(cls, path: str) -> Session:
        """A copy in memory. It takes no lock and changes nothing, so the session may be in use."""
        data = read_session(path)
        if not data:
            raise Problem("session_not_found", f"there is no session at {path}", fix="check the path", status=NOT_FOUND)
        return cls._loaded(lines.parse(data, path), path, os.getcwd())

    @classmethod
    def _loaded(cls, parsed: lines.Parsed, path: str, cwd: str) -> Session:
        session = cls(parsed.header or new_header(cwd), parsed.entries)
        if damaged := parsed.damaged:
            session.warnings.append(
                f"{path}: passed over {count(len(damaged), 'damaged line')}, from line {damaged[0]}"
            )
        if parsed.torn:
            session.warnings.append(f"{path}: the last line is unfinished (a crash or a full disk); it was left out")
        return session

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def entry(self, entry_id: str) -> Entry:
        if entry_id not in self.by_id:
            fix = "use the id of one of its entries"
            raise Problem("entry_not_found", f"the session has no entry {entry_id}", fix=fix, status=NOT_FOUND)
        return self.by_id[entry_id]

    def branch(self) -> list[Entry]:
        return self.path_to(self.leaf)

    def path_to(self, entry_id: str | None) -> list[Entry]:
        """The entries from a root to this one."""
        unvisited: dict[str | None, Entry] = {**self.by_id}
        path = []
        while entry := unvisited.pop(entry_id, None):  # popping ends a cycle in an edited file
            path.append(entry)
            entry_id = entry.get("parentId")
        return path[::-1]

    def tree(self) -> list[Json]:
        """The roots, as nodes of `entry`, `children` (oldest first) and perhaps `label`. A branch nests deeply."""
        roots: list[Json] = []
        nodes: dict[str | None, Json] = {}
        for entry in self.entries:
            node = {"entry": entry, "children": []}
            if label := self.labels.get(entry["id"]):
                node.update(label=label["label"], labelTimestamp=label.get("timestamp", ""))
            parent = nodes.get(entry.get("parentId"))
            (parent["children"] if parent else roots).append(node)
            nodes[entry["id"]] = node
        return roots

    def context(self) -> Context:
        """Of the current branch. Ask again after any change; it is rebuilt only by a move, a compaction or an edit."""
        if self._context is None:
            self._context = Context(self.branch())
        return self._context

    def move_to(self, entry_id: str | None) -> None:
        """The next entry becomes a child of this one, or a new root."""
        self.leaf = None if entry_id is None else self.entry(entry_id)["id"]
        self._context = None

    def append(self, kind: str, /, **fields: Any) -> Entry:
        """Add an entry of any type, without the fields that are None. If it cannot be saved, nothing changes."""
        return self._add(self._next(kind, fields))

    def append_message(self, message: Message) -> Entry:
        """The message must not change afterwards."""
        if message["role"] == "custom":
            names = ("customType", "content", "display", "details")
            return self.append("custom_message", **{name: message.get(name) for name in names})
        return self.append("message", message=message)

    def append_compaction(self, result: Json, *, from_hook: bool = False) -> Entry:
        """`result` is what `compaction.compact` returns. Without a `firstKeptEntryId`, nothing is kept."""
        names = ("summary", "firstKeptEntryId", "tokensBefore", "details", "usage")
        entry = self._next("compaction", {**{name: result.get(name) for name in names}, "fromHook": from_hook})
        entry.setdefault("firstKeptEntryId", entry["id"])
        if checkpoint := self.context().transcript.checkpoint():
            entry["systemMessage"] = {**checkpoint, "timestamp": millis_of(entry)}
        return self._add(entry)

    def move_with_summary(self, entry_id: str | None, result: Json, *, from_hook: bool = False) -> Entry:
        """Leave this branch for `entry_id`, taking along what `compaction.summarise_branch` returned."""
        fields = {name: result.get(name) for name in ("summary", "details", "usage")}
        entry = self._next("branch_summary", {"fromId": self.leaf or "root", **fields, "fromHook": from_hook})
        entry["parentId"] = None if entry_id is None else self.entry(entry_id)["id"]
        self._context = None
        return self._add(entry)

    def edit_context(self, entry_id: str, content: str | list[Json] | None) -> Entry:
        """From now on the model sees `content` in this entry, or with None does not see the entry."""
        message = message_of(self.entry(entry_id))
        if not message or message["role"] not in EDITABLE_ROLES or all(e["id"] != entry_id for e in self.branch()):
            fix = "pick a user, assistant, tool or custom message on the current branch"
            raise Problem("entry_not_editable", f"entry {entry_id} cannot be edited", fix=fix, status=BAD_INPUT)
        entry = self._next("context_edit", {"targetId": entry_id})
        entry["replacement"] = None if content is None else {"content": fitted(content, message["role"])}
        return self._add(entry)

    def set_name(self, name: str) -> Entry:
        return self.append("session_info", name=" ".join(filter(None, name.splitlines())).strip())

    def set_label(self, entry_id: str, label: str | None) -> Entry:
        return self.append("label", targetId=self.entry(entry_id)["id"], label=label)

    def _next(self, kind: str, fields: Json) -> Entry:
        base = {"type": kind, "id": new_entry_id(self.by_id), "parentId": self.leaf, "timestamp": timestamp()}
        return {**base, **present(**fields)}

    def _add(self, entry: Entry) -> Entry:
        if self._written or _is_conversation(entry):
            self._save([entry])
        self.entries.append(entry)
        self.by_id[entry["id"]] = entry
        self.leaf = entry["id"]
        self._note(entry)
        if entry["type"] in REWRITING:
            self._context = None
        elif self._context:
            self._context.add(entry)
        return entry

    def _save(self, new: list[Entry]) -> None:
        if (journal := self._journal) is None:
            return
        if self._written and journal.is_held():
            journal.append(lines.encode(new))
            return
        self._written = False
        if journal.claim():  # someone else has put a file there
            journal.close()
            raise journal.taken()
        journal.replace(lines.encode([self.header, *self.entries, *new]))
        self._written = True

    def _note(self, entry: Entry) -> None:
        if entry["type"] == "session_info":
            self.name = str(entry.get("name") or "").strip() or None
        elif entry["type"] == "label":
            self.labels.pop(target := str(entry.get("targetId")), None)
            if entry.get("label"):
                self.labels[target] = entry


def _is_conversation(entry: Entry) -> bool:
    return role_of(entry) in ("user", "assistant")
