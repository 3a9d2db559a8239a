"""Save where each repository's HEAD, branches and index stand. When none has moved, that costs a few `stat` calls."""

from __future__ import annotations

import marshal
import os
import stat
import time

from tinny.base.cache import SETTLE_NS, stamp
from tinny.base.files import read_bytes, write_atomic
from tinny.base.record import Record
from tinny.host.git import repository_at
from tinny.work.saved.tree import Entry, below, children, listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.host.git import Repository
    from tinny.work.saved.snapshot import Snapshot, Snapshots
    from tinny.work.saved.store import Store

_BRANCHES = "refs/heads/"
_MAX_BYTES = 2 << 30


class Mark(Record):
    """One repository at one moment."""

    head: str  # a branch's full name, or a commit
    branches: dict[str, str]
    index: str  # the key of the file's bytes; empty if there was none

    @property
    def tip(self) -> str:
        """Empty on an unborn branch."""
        return self.branches.get(self.head, "") if self.head.startswith("refs/") else self.head


def take_marks(snapshots: Snapshots, snapshot: Snapshot, private: dict[str, Repository] | None = None) -> str:
    """The key of a listing with `FOLDER/refs` and `FOLDER/index` for each repository. Empty if there is none.

    A draft has `private` repositories in place of the project's.
    """
    folders = snapshot.work_trees
    if not folders:
        return ""
    then, stamps, key = last_marks(snapshots.store_folder)
    if private is None and then == folders and all(stamp(path) == old for path, old in stamps.items()):
        return key
    from tinny.work.saved.store import Store

    stamps, settled = {}, time.time_ns() - SETTLE_NS

    def watch(path: str) -> str:
        stamps.setdefault(path, stamp(path))
        return path

    entries: dict[str, Entry] = {}
    with Store(snapshots.store_folder) as store:
        for folder in folders:
            watch(os.path.join(snapshots.root, folder, ".git/config"))
            if repository := own_repository(snapshots.root, folder) if private is None else private.get(folder):
                files = {"refs": _refs(repository, watch), "index": _read(watch(f"{repository.git_dir}/index"))}
                entries |= {below(folder, name): Entry(stat.S_IFREG, store.put(d)) for name, d in files.items() if d}
        key = store.put(listing(entries))
    if private is None and all(each is None or each[0] < settled for each in stamps.values()):
        write_atomic(f"{snapshots.store_folder}/marks", marshal.dumps((folders, stamps, key)), durable=False)
    return key


def last_marks(store_folder: str) -> tuple[list[str], dict[str, tuple[int, int, int] | None], str]:
    """The repositories that were marked last, the stamps of what was read, and the key."""
    try:
        with open(f"{store_folder}/marks", "rb", buffering=0) as file:
            folders, stamps, key = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return [], {}, ""
    return folders, stamps, key


def marks_tree(key: str) -> Entry | None:
    return Entry(stat.S_IFDIR, key) if key else None


def read_marks(store: Store, key: str) -> dict[str, Mark]:
    """By the repository's folder in the project."""
    marks, entries = {}, children(store, marks_tree(key))
    for path, entry in entries.items():
        folder, _, name = path.rpartition("/")
        if name == "refs":
            head, *lines = os.fsdecode(store.read(entry.key)).split("\n")
            branches = {line.partition(" ")[2]: line.partition(" ")[0] for line in lines}
            marks[folder] = Mark(head, branches, entries.get(below(folder, "index"), Entry(0)).key)
    return marks


def own_repository(root: str, folder: str) -> Repository | None:
    """As it is this instant, and only if the host's git may open it."""
    repository = repository_at(f"{root}/{folder}" if folder else root)
    return repository if repository and not repository.foreign else None


def _refs(repository: Repository, watch: Watch) -> bytes:
    """HEAD, then a line for each branch. Starting git would double the start of a run that follows a commit."""
    loose = {}
    if repository.reftable:
        from tinny.host.git_reftable import export_refs

        files = export_refs(repository, watch)
        head, packed = files["HEAD"], files["packed-refs"]
    else:
        common = repository.common_dir
        head = os.fsdecode(_read(watch(f"{repository.git_dir}/HEAD")))
        for folder, inner, names in os.walk(watch(f"{common}/refs/heads")):
            for name in inner:
                watch(f"{folder}/{name}")  # git changes a ref by renaming, which shows on its folder
            for path in (f"{folder}/{name}" for name in names if not name.endswith(".lock")):
                loose[path.removeprefix(f"{common}/")] = os.fsdecode(_read(path)).strip()
        packed = os.fsdecode(_read(watch(f"{common}/packed-refs")))  # last, so a ref being packed is in one of them
    rows = (line.partition(" ") for line in packed.split("\n"))
    branches = {name: commit for commit, _, name in rows if name.startswith(_BRANCHES)}
    branches |= {name: value for name, value in loose.items() if value}
    lines = (f"{commit} {name}" for name, commit in sorted(branches.items()) if commit.isalnum())  # not symbolic
    return os.fsencode("\n".join((head.removeprefix("ref: ").rstrip("\r\n"), *lines)))


def _read(path: str) -> bytes:
    return read_bytes(path, _MAX_BYTES) or b""
