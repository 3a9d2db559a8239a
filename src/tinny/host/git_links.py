"""Tell without git whether the gitlinks in an index have changed. The index itself changes too often to go by."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.digest import digest
from tinny.base.files import list_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch

_MODE = (0o160000).to_bytes(4, "big")
_BEFORE, _TO_NAME = 24, 53  # an entry's bytes before its mode, and at most from there to its name


def links_mark(git_dir: str) -> str:
    """Other bytes can look like a gitlink's mode, so it may also change when no gitlink has."""

    def read(watch: Watch) -> str:
        watch(f"{git_dir}/index")
        names = ("index", *(name for name in list_folder(git_dir) if name.startswith("sharedindex.")))
        return digest(b"".join(entry for name in names for entry in _entries(f"{git_dir}/{name}")))

    return cached("git-links", git_dir, read)


def _entries(path: str) -> list[bytes]:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    with open(path, "rb") as file:
        index = file.read()
    entries, at = [], _BEFORE
    while (at := index.find(_MODE, at + 1)) >= 0:
        entries.append(index[at - _BEFORE : index.find(b"\0", at + _TO_NAME)])
    return entries
