"""Find the files in a folder whose names say that they are private."""

import os
from collections import deque

from tinny.host.sensitive import has_private_name

MAX_NAMES = 200_000
_SKIPPED = frozenset((".git", ".venv", "node_modules", "__pycache__"))  # other people's examples, at most


def private_files(top: str) -> tuple[list[str], bool]:
    """Their paths below `top`, and whether all of it was searched. The nearest folders come first."""
    found: list[str] = []
    folders, seen = deque([top]), 0
    while folders:
        try:
            with os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    if (seen := seen + 1) > MAX_NAMES:
                        return sorted(found), False
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if has_private_name(entry.name, is_folder=is_folder) and not entry.is_symlink():
                        found.append(entry.path.removeprefix(f"{top}/"))
                    elif is_folder and entry.name not in _SKIPPED:
                        folders.append(entry.path)
        except OSError:
            continue  # a file, or closed to this user and so to the box
    return sorted(found), True
