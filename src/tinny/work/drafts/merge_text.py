"""Merge the lines of three versions of a file. No setting or attribute can make that run another program."""

import os
import subprocess
import tempfile
from pathlib import Path

from tinny.host.programs import need_program

MAX_MERGED_BYTES = 16 << 20


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if the changes overlap, or if it is no text."""
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory(prefix="tinny-merge-") as folder:
        for name, content in versions.items():
            Path(folder, name).write_bytes(content)
        command = [need_program("git", "git"), "merge-file", "--stdout", "--quiet", *versions]
        env = {"GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        merged = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return None if merged.returncode else merged.stdout
