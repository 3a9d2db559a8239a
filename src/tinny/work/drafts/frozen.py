"""Folders that are made once and never change, so that all drafts of one state can share them."""

from __future__ import annotations

import os

from tinny.base.digest import digest
from tinny.base.files import list_folder, make_folder, read_bytes, remove_file, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import printable
from tinny.plan.draft import drafts_folder
from tinny.work.drafts.carry import copy_folder, fingerprint, open_below
from tinny.work.saved.discarding import discard_tree
from tinny.work.saved.tree import REBUILT, Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tinny.work.saved.snapshot import Snapshot, Snapshots


def making_lock(state: str) -> Lock:
    """Held from the first `frozen` until the record names what it gave, and by whoever removes any."""
    return Lock(f"{drafts_folder(state)}/frozen.lock")


def frozen(state: str, kind: str, key: object, fill: Callable[[str], str]) -> tuple[str, str]:
    """The folder for this key, and the note that `fill` returned when it filled it."""
    place = f"{drafts_folder(state)}/frozen/{kind}-{digest(repr(key), 10)}"
    if (note := read_bytes(f"{place}/note", 1 << 26)) is None:
        if os.path.lexists(place):  # half made
            remove_tree(place)
        note = os.fsencode(fill(make_folder(f"{place}/content")))
        write_atomic(f"{place}/note", note)
    return f"{place}/content", os.fsdecode(note)


def remove_unused(state: str, used: Iterable[str]) -> None:
    folder = f"{drafts_folder(state)}/frozen"
    for place in {f"{folder}/{name}" for name in list_folder(folder)} - set(map(os.path.dirname, used)):
        remove_file(f"{place}/note")
        discard_tree(place)


def frozen_files(state: str, snapshots: Snapshots, snapshot: Snapshot, pointers: dict[str, str]) -> tuple[str, Entry]:
    """The snapshot as files, and its tree less what was left out. `pointers` are `.git` files, by path."""

    def fill(folder: str) -> str:
        from tinny.work.drafts.export import export_snapshot

        return export_snapshot(snapshots, snapshot, pointers, folder).key

    folder, key = frozen(state, "files", (snapshot.top, sorted(pointers.items())), fill)
    return folder, snapshot.top.replace(key=key)


def dependencies(root: str, snapshot: Snapshot) -> list[str]:
    """Those of the rebuilt folders that a project cannot run without. Build output is not among them."""
    rebuilt = (path for path, why in snapshot.left_out.items() if why == REBUILT)
    return sorted(
        path for path in rebuilt if f"/{path}".endswith("/node_modules") or os.path.lexists(f"{root}/{path}/pyvenv.cfg")
    )


def frozen_dependencies(state: str, root: str, paths: list[str]) -> tuple[str, list[str]]:
    """A folder that holds a copy of each at its path, and those that could not be read in full."""

    def each(step: Callable[[int, str], int]) -> list[int]:
        results = []
        for path in paths:
            source = open_below(root, path)
            try:
                results.append(step(source, path))
            finally:
                os.close(source)
        return results

    def fill(folder: str) -> str:
        with Progress("copying dependencies") as progress:
            whole = each(lambda source, path: copy_folder(source, f"{folder}/{path}", progress))
        return "".join(f"{path}\0" for path, is_whole in zip(paths, whole, strict=True) if not is_whole)

    try:
        folder, note = frozen(state, "dependencies", (paths, each(lambda source, _: fingerprint(source))), fill)
    except (FileNotFoundError, NotADirectoryError) as error:
        message = f"{printable(str(error.filename))} changed while the draft was being made"
        raise Problem("draft_failed", message, fix="try again") from None
    return folder, note.split("\0")[:-1]
