"""Write saved files out, into a new folder of tinny's own."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.work.drafts.trees import without
from tinny.work.saved.restore import restore
from tinny.work.saved.snapshot import Snapshot, Snapshots, file_stamps, stamp
from tinny.work.saved.store import Store
from tinny.work.saved.tree import Change, Entry, below, changes


def export_snapshot(snapshots: Snapshots, snapshot: Snapshot, pointers: dict[str, str], folder: str) -> Entry:
    """Returns the snapshot's tree less what was left out."""
    with Store(snapshots.store_folder) as store:
        base = without(store, snapshot.top, snapshot.left_out)
        files = {path: Entry(stat.S_IFREG | 0o644, store.put(os.fsencode(text))) for path, text in pointers.items()}
        write_all(store, folder, [*changes(store, None, base), *(Change(p, None, file) for p, file in files.items())])
    _keep_times(snapshots, folder)
    return base


def write_all(store: Store, folder: str, wanted: Iterable[Change]) -> None:
    for path, why in restore(store, folder, wanted).items():
        raise Problem("write_failed", f"cannot write {printable(path)}: {why}", fix="repair that, and try again")


def _keep_times(snapshots: Snapshots, folder: str) -> None:
    """Git and build tools go by them. A file that has changed since it was saved keeps the time of its copy."""
    for above, (_, _, blocks, *_) in snapshots.folders.items():
        for name, saved in file_stamps(blocks):
            path = below(above, name)
            with suppress(OSError):
                if stamp(facts := os.lstat(f"{snapshots.root}/{path}")) == saved:
                    os.utime(f"{folder}/{path}", ns=(facts.st_atime_ns, facts.st_mtime_ns), follow_symlinks=False)
