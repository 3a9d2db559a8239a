"""Overlay mounts with bubblewrap: whether this machine has them, and a way into one for the host."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tinny.backends.bubblewrap import mount_words
from tinny.base.files import make_folder, remove_tree
from tinny.base.problem import Problem
from tinny.host.programs import need_program
from tinny.plan.spec import Mount


@contextmanager
def mounted(mount: Mount) -> Iterator[str]:
    """A path at which this process sees the overlay as a box would. No box may have it meanwhile."""
    place = os.path.dirname(mount.source)
    command = [need_program("bwrap", "bubblewrap"), "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/"]
    command += ["--chdir", "/", *mount_words(mount), place, "/bin/sh", "-c", "echo $$; read _"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env={}, text=True) as holder:
        assert holder.stdout and holder.stderr
        if not (pid := holder.stdout.readline().strip()):
            message = f"cannot mount an overlay: {holder.stderr.read().strip()}"
            raise Problem("overlay_failed", message, fix="install bubblewrap 0.11 or later")
        yield f"/proc/{pid}/root{place}"


def probe(folder: str) -> bool:
    """It takes bubblewrap 0.11, Linux 5.11, and a file system in `folder` that can mark a folder as replaced."""
    trial = os.path.realpath(tempfile.mkdtemp(prefix=".overlay-", dir=make_folder(folder)))
    try:
        for name in ("lower/inner", "draft/upper", "draft/upper.work"):
            make_folder(f"{trial}/{name}")
        with mounted(Mount(f"{trial}/draft/upper", "", True, layers=(f"{trial}/lower",))) as path:
            os.rmdir(f"{path}/inner")
            os.mkdir(f"{path}/inner")
        return sys.platform == "linux" and os.getxattr(f"{trial}/draft/upper/inner", "user.overlay.opaque") == b"y"
    except (OSError, Problem):
        return False
    finally:
        remove_tree(trial)
