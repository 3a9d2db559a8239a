"""Failures on a full disk that name another cause."""

import subprocess
import sys
from pathlib import Path

from tinny.backends.bubblewrap_failure import explain_failure

# In a process of its own, for the mount namespace.
EVERY_SHORTAGE = """
import os, subprocess, sys
from pathlib import Path
from faults.disk import Disk
from tinny.guest.git_side import CutShortError, Side

disk = Disk(folder := Path(sys.argv[1]))
for left in range(8):
    disk.make_room()
    subprocess.run(["git", "init", "-qb", "main", folder / str(left)], check=True)
    git_dir = f"{folder}/{left}/.git"
    side = Side("git", git_dir, git_dir, str(folder), {"PATH": os.environ["PATH"]})
    commit = side.git("commit-tree", "-m", "first", side.git("mktree").strip()).strip()
    disk.leave("inodes", left)
    try:
        side.git("update-ref", "--create-reflog", "refs/heads/main", commit)
        print("done")
    except CutShortError:
        print("later")
"""


def test_git_is_tried_again_whichever_inode_it_lacks(tmp_path):
    argv = [sys.executable, "-c", EVERY_SHORTAGE, tmp_path / "disk"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) == {"later", "done"}


def test_an_overlay_with_no_room_is_not_blamed_on_a_limit_of_mounts():
    said = "bwrap: Can't make overlay mount on (null) with options userxattr: Limit exceeded (ENOSPC). (Hint: mount-max"
    assert explain_failure("bwrap", said).code == "disk_full"
