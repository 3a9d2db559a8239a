"""Have git compare or merge scratch files. No repository, setting or attribute can make it run another program."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tinny.host.programs import need_program

_NO_SETTINGS = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}


def git_on(files: Mapping[str, bytes], *words: str) -> subprocess.CompletedProcess[bytes]:
    """`files` are by path. Never use a box's names for them: one could be `.git` or `.gitattributes`."""
    command = [need_program("git", "git"), *words]
    with tempfile.TemporaryDirectory(prefix="tinny-git-") as scratch:
        for folder in set(map(os.path.dirname, files)) - {""}:
            Path(scratch, folder).mkdir()
        for path, content in files.items():
            Path(scratch, path).write_bytes(content)
        return subprocess.run(command, cwd=scratch, env=_NO_SETTINGS, stdin=subprocess.DEVNULL, capture_output=True)
