"""Facts about the git repository that holds a folder."""

import os

from tinny.base.paths import parents
from tinny.base.record import Record


class Repository(Record):
    work_tree: str
    git_dir: str
    common_dir: str


def find_repository(folder: str) -> Repository | None:
    for work_tree in (folder, *parents(folder)):
        if os.path.isdir(git_dir := os.path.join(work_tree, ".git")):
            return Repository(work_tree, git_dir, git_dir)
    return None
