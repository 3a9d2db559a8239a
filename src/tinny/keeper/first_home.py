"""Start a workspace's home with the `workspace_state` paths that pi-tin saved."""

from __future__ import annotations

import os
import shutil
import stat

from tinny.base.files import make_folder, remove_tree
from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.plan.spec import BoxSpec


def start_home(spec: BoxSpec, saved: str) -> None:
    """The home is missing or empty, and appears whole. A box may have written in `saved`, so no link is followed."""
    saved, new = os.path.realpath(saved), f"{spec.home}.new"
    mounted = [mount.source for mount in spec.mounts]
    try:
        remove_tree(new)
        make_folder(new)
        for path in sorted({path.strip("/") for path in spec.kept_in_home}):
            source, target = f"{saved}/{path}", f"{new}/{path}"
            is_live = any(is_within(source, each) or is_within(each, source) for each in mounted)
            if os.path.exists(source) and os.path.realpath(source) == source and not is_live:
                make_folder(os.path.dirname(target))
                if os.path.isfile(source):
                    _copy_file(source, target)
                elif os.path.isdir(source) and not os.path.exists(target):
                    shutil.copytree(source, target, symlinks=True, copy_function=_copy_file)
        os.rename(new, spec.home)
    except OSError as error:
        fix = "make it readable, or move it away"
        raise Problem("home_damaged", f"cannot copy the saved state in {saved}: {error}", fix=fix) from None


def _copy_file(source: str, target: str) -> None:
    if stat.S_ISREG(os.lstat(source).st_mode) and not os.path.lexists(target):
        shutil.copy2(source, target, follow_symlinks=False)
