"""A note of the git locks that tinny is taking in a repository of the host. A killed tinny leaves it unlocked."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tinny.base.digest import folder_name
from tinny.base.files import list_folder, remove_file
from tinny.base.locks import Lock
from tinny.guest.git_locks import Locking
from tinny.work.set_aside import lock_notes_folder


@contextmanager
def noted(common_dir: str, locking: Locking) -> Iterator[int]:
    """Gives a descriptor for git to inherit, as git outlives a tinny that is killed."""
    with Lock(f"{lock_notes_folder()}/{folder_name(common_dir)}.{os.urandom(6).hex()}") as note:
        try:
            os.write(note.fileno(), marshal.dumps(vars(locking)))
            yield note.fileno()
        finally:
            remove_file(note.path)


def clear_noted(common_dir: str | None = None) -> None:
    """Of every repository, or else of that one once no git of tinny's runs there."""
    for name in list_folder(lock_notes_folder()):
        note = Lock(f"{lock_notes_folder()}/{name}")
        is_wanted = not common_dir or name.rpartition(".")[0] == folder_name(common_dir)
        if is_wanted and note.acquire(wait=bool(common_dir)):
            with note:
                with suppress(EOFError, ValueError):  # it had taken none yet
                    Locking(**marshal.loads(Path(note.path).read_bytes())).clear()
                remove_file(note.path)
