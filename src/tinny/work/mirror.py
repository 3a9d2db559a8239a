"""Keep a folder that no box has written equal to a layout, copying only what has changed."""

from __future__ import annotations

import marshal
import os
import stat
import time

from tinny.base.cache import SETTLE_NS
from tinny.base.digest import digest
from tinny.base.files import make_folder, remove_tree, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # By name: a file's content, the path of a file or folder to copy if it exists, or a folder's own layout.
    Layout = dict[str, "bytes | str | Layout"]

_STAMP = "/"  # in the record of a folder, where no name can clash with it
_LARGE_FOLDER = 64


class Mirror:
    """A manifest beside the folder says what is in it. Without one, the folder is hostile or half made."""

    def __init__(self, folder: str) -> None:
        self._folder, self._manifest = folder, f"{folder}.manifest"
        self._before: dict[str, Any] = {}
        self._settled = 0
        try:
            with open(self._manifest, "rb", buffering=0) as file:
                self._before = marshal.loads(file.read())
        except (OSError, EOFError, ValueError):
            if os.path.lexists(folder):
                remove_tree(folder)
        self._has_manifest = bool(self._before)
        make_folder(folder)

    def fill(self, layout: Layout, before_change: Callable[[], None] = lambda: None) -> bool:
        """Returns whether anything had to change."""
        self._settled, self._before_change = time.time_ns() - SETTLE_NS, before_change
        after = self._fill(self._folder, layout, self._before)
        if after != self._before or not self._has_manifest:
            write_atomic(self._manifest, marshal.dumps(after), durable=False)
        return not self._has_manifest

    def _changing(self) -> None:
        if self._has_manifest:
            self._before_change()
            os.unlink(self._manifest)
            self._has_manifest = False

    def _fill(self, folder: str, layout: Layout, before: Any) -> dict[str, Any]:
        if not isinstance(before, dict):
            self._remove(folder, before)
            os.mkdir(folder)
            before = {}
        after = {name: self._put(f"{folder}/{name}", item, before.get(name)) for name, item in layout.items()}
        for name in before.keys() - after.keys() - {_STAMP}:
            self._remove(f"{folder}/{name}", before[name])
        return after

    def _put(self, path: str, item: bytes | str | Layout, before: Any) -> Any:
        """Returns the record of what is now at `path`: None for nothing, a dict for a folder."""
        if isinstance(item, dict):
            return self._fill(path, item, before)
        if isinstance(item, bytes):
            if (content := digest(item)) != before:
                self._remove(path, before)
                with open(path, "xb") as file:
                    file.write(item)
                    if item.startswith(b"#!"):
                        os.fchmod(file.fileno(), 0o700)
            return content
        try:
            facts = os.stat(item)
        except (FileNotFoundError, NotADirectoryError):
            facts = None
        if facts is None or not (stat.S_ISDIR(facts.st_mode) or stat.S_ISREG(facts.st_mode)):
            return None if before is None else self._remove(path, before)
        # What changed this lately could change again and keep its stamp, so it gets one that matches nothing.
        stamp = (facts.st_ctime_ns, facts.st_ino, facts.st_size) if facts.st_ctime_ns < self._settled else ()
        if stat.S_ISDIR(facts.st_mode):
            return self._copy_folder(item, path, stamp, before)
        if stamp and stamp == before:
            return stamp
        self._remove(path, before)
        return stamp if _copy_file(item, path) else None

    def _copy_folder(self, source: str, path: str, stamp: tuple[int, ...], before: Any) -> dict[str, Any]:
        if isinstance(before, dict) and len(before) > _LARGE_FOLDER and stamp and before.get(_STAMP) == stamp:
            # Git changes a ref by renaming, which the folder's stamp shows: only folders below need a look.
            below = (name for name, record in before.items() if isinstance(record, dict))
            return before | {name: self._put(f"{path}/{name}", f"{source}/{name}", before[name]) for name in below}
        try:
            names = os.listdir(source)
        except (FileNotFoundError, NotADirectoryError):
            names = []
        layout: Layout = {name: f"{source}/{name}" for name in names if not name.endswith(".lock")}
        return self._fill(path, layout, before) | {_STAMP: stamp}

    def _remove(self, path: str, before: Any) -> None:
        """Every change to the folder begins here."""
        self._changing()
        if isinstance(before, dict):
            for name in before.keys() - {_STAMP}:
                self._remove(f"{path}/{name}", before[name])
            os.rmdir(path)
        elif before is not None:
            os.unlink(path)


def _copy_file(source: str, path: str) -> bool:
    """The copy keeps the time of change, by which git tells which entries of an index it can believe."""
    try:
        with open(source, "rb", buffering=0) as original, open(path, "xb") as copy:
            facts = os.fstat(original.fileno())
            if facts.st_mode & stat.S_IXUSR:
                os.fchmod(copy.fileno(), 0o700)
            while block := original.read(min(facts.st_size + 1, 1 << 20)):
                copy.write(block)
    except FileNotFoundError:
        return False  # git on the host has just packed it
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    return True
