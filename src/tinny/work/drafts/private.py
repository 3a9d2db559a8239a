"""The repository that a draft's commits go to in place of the user's. tinny makes it, and no box can write it."""

from __future__ import annotations

import os
import time

from tinny.base.cache import SETTLE_NS, stamp
from tinny.base.files import list_folder
from tinny.base.forking import spread
from tinny.work.drafts.frozen import frozen
from tinny.work.mirror import Mirror
from tinny.work.view_layout import view_layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.host.git import Repository

# A copy of a file keeps its time of modification, but cannot keep its time of change.
_CONFIG = "[core]\n\ttrustctime = false\n"
_WORTH_A_PROCESS = 64  # folders of loose objects
_PACK_PARTS = (".pack", ".idx", ".promisor")


def start_of(private: Repository) -> str:
    """The git directory as it was when the draft began."""
    return f"{private.git_dir}.start"


def make_private(state: str, users: Repository, git_dir: str) -> Repository:
    private = users.replace(
        git_dir=git_dir,
        common_dir=git_dir,
        settings=users.settings.replace(config=users.settings.config + _CONFIG),
        reftable=users.reftable and users.foreign,
        contested=False,
        submodules=(),
        inner_work_trees=(),
    )
    start = start_of(private)
    Mirror(start).fill(view_layout(users, git_dir, [], writable=False))
    objects = f"{_frozen_objects(state, users)}/objects"  # after the refs, so that it has all they lead to
    with open(f"{start}/objects/info/alternates", "wb") as alternates:
        alternates.write(os.fsencode(f"{objects}\n"))
    Mirror(git_dir).fill({name: f"{start}/{name}" for name in list_folder(start)})
    return private.replace(object_folders=(f"{git_dir}/objects", objects))


def _frozen_objects(state: str, users: Repository) -> str:
    """Hard links, as in a local clone: gc in the user's repository cannot take them, and it needs no ref there."""
    loose = [f"{top}/{name}" for top in users.object_folders for name in list_folder(top) if len(name) == 2]
    packed = [f"{top}/pack" for top in users.object_folders]  # last, since that is where loose ones go
    folders = loose + packed
    stamps = list(map(stamp, folders))
    unsettled = any(each and each[0] > time.time_ns() - SETTLE_NS for each in stamps)

    def fill(pool: str) -> str:
        def share(some: Sequence[str]) -> None:
            for folder in some:
                names = [n for n in list_folder(folder) if n.isalnum() or n.endswith(_PACK_PARTS)]
                share_files(folder, names, f"{pool}/objects/{os.path.basename(folder)}")

        spread(share, loose, len(loose) // _WORTH_A_PROCESS)
        share(packed)
        share_lfs(users.common_dir, pool)
        return ""

    return frozen(state, "objects", (folders, stamps, unsettled and time.time_ns()), fill)[0]


def share_lfs(source: str, target: str) -> None:
    """From one git directory to another."""
    for folder, _, names in os.walk(f"{source}/lfs/objects"):
        share_files(folder, names, target + folder.removeprefix(source))


def share_files(source: str, names: list[str], target: str) -> None:
    """For files that are named by their content."""
    os.makedirs(target, exist_ok=True)
    for name in names:
        try:
            os.link(f"{source}/{name}", f"{target}/{name}", follow_symlinks=False)
        except (FileExistsError, FileNotFoundError):
            pass
        except OSError:  # another file system, or another owner
            import shutil

            os.replace(
                shutil.copy(f"{source}/{name}", f"{target}/tmp_{os.getpid()}", follow_symlinks=False),
                f"{target}/{name}",
            )
