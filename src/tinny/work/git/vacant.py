"""Keep a box out of the folders of submodules that are not set up. The host's `git status` obeys any `.git` there.

The box gets a folder in its slot instead, NAME, and NAME.for says what that stands for. It is copied afterwards.
"""

from __future__ import annotations

import os
import stat
import time

from tinny.base.digest import folder_name
from tinny.base.files import list_folder, make_folder, read_bytes, remove_file, remove_tree, write_atomic
from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.plan.spec import Mount
from tinny.work.git.outcome import GitOutcome
from tinny.work.git.store import VACANT

_FOR = ".for"
_WHY = "a submodule that is not set up"


def stand_in(path: str, slot: str) -> Mount:
    there = next(each for each in (path, *parents(path)) if os.path.lexists(each))
    if os.path.realpath(there) != there:  # nothing can be mounted on it, so a box could put a folder in its place
        message = f"git's index has a submodule at {printable(path)}, and a link leads there"
        fix = "remove the link, or take the submodule out of the index with `git rm --cached PATH`"
        raise Problem("submodule_is_link", message, fix=fix)
    try:
        os.makedirs(path, exist_ok=True)
        is_empty = not os.listdir(path)
    except (FileExistsError, NotADirectoryError, PermissionError):
        is_empty = False
    if not is_empty:
        return Mount(there, there, why=_WHY, checked=True)
    folder = f"{make_folder(f'{slot}/{VACANT}')}/{folder_name(path)}"
    write_atomic(folder + _FOR, os.fsencode(path), durable=False)
    return Mount(make_folder(folder), path, True, _WHY)


def bring_in(slot: str) -> list[GitOutcome]:
    """The slot's box has ended. Returns what could not be brought."""
    outcomes = []
    for note in (f"{slot}/{VACANT}/{name}" for name in list_folder(f"{slot}/{VACANT}") if name.endswith(_FOR)):
        folder, path = note.removesuffix(_FOR), os.fsdecode(read_bytes(note) or b"")
        if os.path.isdir(folder):
            os.chmod(folder, 0o700)
            if os.listdir(folder) and (why := _copy(folder, path)):
                kept = f"{make_folder(f'{slot}/refused')}/{time.time_ns()}"
                os.rename(folder, kept)
                told = f"{why}; what the box put there is kept at {kept}, where you should not run git"
                outcomes.append(GitOutcome(path, unfinished=(told,)))
            else:
                remove_tree(folder)
        remove_file(note)
    return outcomes


def _copy(folder: str, path: str) -> str:
    """Returns why not all of it was copied. A `.git` file is left out, since `offspring.py` writes a new one."""
    from contextlib import ExitStack, closing

    from tinny.base.progress import Progress
    from tinny.host.git_ledger import LedgerEntry
    from tinny.work.drafts.carry import copy_folder, open_below
    from tinny.work.set_aside import Duty

    dot_gits = [name for name in os.listdir(folder) if name.lower() == ".git"]
    if not all(stat.S_ISREG(os.lstat(f"{folder}/{name}").st_mode) for name in dot_gits):
        return "a submodule comes back only if `git submodule update --init` set it up"
    try:
        with ExitStack() as stack:
            stack.callback(os.close, target := open_below("/", path[1:]))
            if not path or os.listdir(target):
                return "the folder has been filled on the host too"
            for name in dot_gits:
                os.unlink(f"{folder}/{name}")
            os.chmod(folder, stat.S_IMODE(os.fstat(target).st_mode))
            stack.callback(os.close, source := open_below(folder, ""))
            duty = stack.enter_context(closing(Duty({path: path})))
            stack.enter_context(closing(LedgerEntry(path, set())))
            whole = copy_folder(source, path, stack.enter_context(Progress("copying a submodule")))
    except OSError as error:
        return f"the folder cannot be written ({error.strerror})"
    if duty.done.failed:
        return "a repository in it could not be made harmless"
    return "" if whole else "some files could not be read"
