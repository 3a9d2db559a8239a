"""All that a folder holds, as a value to compare."""

import os
from pathlib import Path


def on_disk(root):
    def content(path):
        return os.fsencode(os.readlink(path)) if path.is_symlink() else None if path.is_dir() else path.read_bytes()

    paths = (Path(folder, name) for folder, folders, files in os.walk(root) for name in folders + files)
    return {str(path.relative_to(root)): (path.lstat().st_mode, content(path)) for path in paths}


def work_files(root):
    """All but what is in a `.git`."""
    return {path: facts for path, facts in on_disk(root).items() if ".git" not in path.split("/")}
