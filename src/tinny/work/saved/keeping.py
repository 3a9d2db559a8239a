"""Name trees in a project's store that pruning must leave, such as a draft's."""

from __future__ import annotations

import os
from contextlib import suppress

from tinny.base.files import list_folder, read_text, write_atomic
from tinny.work.saved.snapshot import read_index
from tinny.work.saved.tree import Entry


def keep(store_folder: str, owner: str, *tops: Entry) -> None:
    """Keep these in place of what `owner` kept before. Until then only an index or an open `Store` does."""
    write_atomic(f"{store_folder}/kept/{owner}.trees", "".join(f"{top.mode} {top.key}\n" for top in tops))


def release(store_folder: str, owner: str) -> None:
    for path in (f"{store_folder}/kept/{owner}.trees", kept_index(store_folder, owner)):
        with suppress(FileNotFoundError):
            os.unlink(path)


def kept_index(store_folder: str, owner: str) -> str:
    """An `index` for `Snapshots` of another folder. The tree that it names is kept."""
    return f"{store_folder}/kept/{owner}.index"


def kept_trees(store_folder: str) -> list[Entry]:
    paths = [f"{store_folder}/kept/{name}" for name in list_folder(f"{store_folder}/kept")]
    indexes = map(read_index, (f"{store_folder}/index", *(path for path in paths if path.endswith(".index"))))
    rows = (line.split() for path in paths if path.endswith(".trees") for line in (read_text(path) or "").splitlines())
    return [*(Entry(*index[""][:2]) for index in indexes if index), *(Entry(int(mode), key) for mode, key in rows)]
