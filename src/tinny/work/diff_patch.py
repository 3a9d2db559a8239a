"""Two saved trees as a patch in git's format. What that cannot carry is a `#` line, which `git apply` passes over."""

import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tinny.base.record import Record
from tinny.base.text import size_text
from tinny.work.diff import changed_files, status_of
from tinny.work.diff_lines import hunks_of
from tinny.work.saved.store import Store
from tinny.work.saved.tree import LARGE, SPECIAL, UNREADABLE, Change, Entry

MAX_TEXT_BYTES = 16 << 20
_BATCH_FILES, _BATCH_BYTES = 500, 8 << 20
_NOT_SAVED = {LARGE: "too large to save", UNREADABLE: "not readable", SPECIAL: "pipe or socket"}
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("\t"): "\\t", ord("\n"): "\\n"}


class FileDiff(Record):
    """Its path and its patch are a box's words: escape them for wherever they are shown."""

    path: str  # from the top of the project
    status: str  # added, modified or deleted
    old_mode: int | None  # as in `st_mode`
    new_mode: int | None
    insertions: int
    deletions: int
    note: str  # what the lines do not tell, such as "binary, 1.0 KiB -> 2.0 KiB"
    patch: bytes


class _Part(NamedTuple):
    """One `diff --git` section."""

    old: Entry | None
    new: Entry | None
    texts: tuple[bytes, bytes]


def diff_trees(store: Store, old: Entry | None, new: Entry | None, paths: Sequence[str] = ()) -> Iterator[FileDiff]:
    """One for each of `changed_files`, a few in memory at a time. The store must stay open meanwhile."""
    batch: list[tuple[Change, list[_Part], str]] = []
    size = 0
    for change in changed_files(store, old, new, paths):
        parts, note = _read(store, change)
        batch.append((change, parts, note))
        size += sum(len(text) for part in parts for text in part.texts)
        if len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES:
            yield from _compare(batch)
            batch, size = [], 0
    yield from _compare(batch)


def _read(store: Store, change: Change) -> tuple[list[_Part], str]:
    old, new = change.old, change.new
    sides = [each for each in (old, new) if each]
    if ".git" in change.path.lower().split("/"):
        return [], "git repository"
    if reasons := [_NOT_SAVED[each.left_out] for each in sides if each.left_out]:
        return [], reasons[0]
    note = _mode_note(old, new)
    if any(each.is_folder for each in sides):
        note = ", ".join(filter(None, ("folder" if note else "empty folder", note)))
        old, new = (None if each and each.is_folder else each for each in (old, new))
    if old and new and old.key == new.key and stat.S_IFMT(old.mode) == stat.S_IFMT(new.mode):
        return [_Part(old, new, (b"", b""))] if _git_mode(old) != _git_mode(new) else [], note
    if any(each.size > MAX_TEXT_BYTES for each in sides):
        return [], _unshown("large", sides, note)
    before, after = (store.read(each.key) if each else b"" for each in (old, new))
    if b"\0" in before or b"\0" in after:
        return [], _unshown("binary", sides, note)
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return [_Part(old, None, (before, b"")), _Part(None, new, (b"", after))], note
    return [_Part(old, new, (before, after))] if old or new else [], note


def _unshown(why: str, sides: list[Entry], note: str) -> str:
    return ", ".join(filter(None, (why, " -> ".join(size_text(each.size) for each in sides), note)))


def _mode_note(old: Entry | None, new: Entry | None) -> str:
    if not (old and new) or old.mode == new.mode or stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return ""
    return f"mode {stat.S_IMODE(old.mode):o} -> {stat.S_IMODE(new.mode):o}"


def _compare(batch: list[tuple[Change, list[_Part], str]]) -> Iterator[FileDiff]:
    found = iter(hunks_of([part.texts for _, parts, _ in batch for part in parts]))
    for change, parts, note in batch:
        status, hunks = status_of(change), [next(found) for _ in parts]
        patch = f"# {status} {_quoted(change.path or '.')}: {note}\n".encode() if note else b""
        patch += b"".join(_heading(change.path, part) + its for part, its in zip(parts, hunks, strict=True))
        insertions, deletions = (sum(its.count(mark) for its in hunks) for mark in (b"\n+", b"\n-"))
        old_mode, new_mode = (each.mode if each else None for each in (change.old, change.new))
        yield FileDiff(change.path, status, old_mode, new_mode, insertions, deletions, note, patch)


def _heading(path: str, part: _Part) -> bytes:
    a, b = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    old, new = (_git_mode(each) if each else "" for each in (part.old, part.new))
    lines = [f"diff --git {a} {b}"]
    if not (old and new):
        lines.append(f"new file mode {new}" if new else f"deleted file mode {old}")
    elif old != new:
        lines += [f"old mode {old}", f"new mode {new}"]
    if any(part.texts):
        end = "\t" if " " in path else ""  # or `patch` would end the name at the space
        lines += [f"--- {a + end if old else os.devnull}", f"+++ {b + end if new else os.devnull}"]
    return "".join(f"{line}\n" for line in lines).encode()


def _git_mode(entry: Entry) -> str:
    return "120000" if stat.S_ISLNK(entry.mode) else "100755" if entry.mode & stat.S_IXUSR else "100644"


def _quoted(name: str) -> str:
    if name.isprintable() and '"' not in name and "\\" not in name and " /" not in f"{name}/":
        return name
    spelled = (_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in os.fsencode(name))
    return f'"{"".join(spelled)}"'
