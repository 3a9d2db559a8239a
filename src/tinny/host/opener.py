"""Show a file or folder in the desktop's own program for it."""

import os
import subprocess
import sys

from tinny.host.programs import find_program

_SECONDS = 2  # xdg-open may last as long as the browser does


def has_desktop() -> bool:
    if sys.platform == "darwin":
        return not os.environ.get("SSH_CONNECTION")
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def find_opener() -> str | None:
    return find_program("open" if sys.platform == "darwin" else "xdg-open")


def open_on_desktop(path: str) -> bool:
    """Whether it seems to have opened. The program outlives this one. `path` is absolute."""
    if not (opener := find_opener()):
        return False
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([opener, path], cwd="/", stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    try:
        return process.wait(_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True
