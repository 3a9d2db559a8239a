"""Find the programs that tinny itself runs on the host."""

import os

from tinny.base.problem import Problem
from tinny.host.writable import beyond_boxes, box_could_write

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def find_program(name: str) -> str | None:
    """Like `which`, but it passes over what a box could have planted, as in a project's `.venv/bin`."""
    for folder in f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}".split(":"):
        path = os.path.join(folder, name)
        if folder.startswith("/") and os.access(path, os.X_OK) and os.path.isfile(path):
            places = {os.path.normpath(folder), os.path.realpath(folder), os.path.dirname(os.path.realpath(path))}
            if not any(map(box_could_write, places)):
                return path
    return None


def program_folders() -> list[str]:
    """The folders of PATH that no box could have written, for a program that looks for others."""
    folders = dict.fromkeys(f"{os.environ.get('PATH', '')}:{_SYSTEM_PATH}:/usr/sbin:/sbin".split(":"))
    return list(filter(beyond_boxes, folders))


def users_path() -> str:
    """For a command that the user has written: their own PATH, less what a box could have written."""
    return ":".join(filter(beyond_boxes, os.environ.get("PATH", "").split(":"))) or os.defpath


def need_program(name: str, package: str) -> str:
    path = find_program(name)
    if path is None:
        fix = f"run `tinny doctor --fix`, or install the {package} package"
        raise Problem("program_missing", f"{name} is not installed", fix=fix)
    return path
