"""What only the image knows: its variables, its PATH, and its user's login shell and home.

A back end starts the guest with the image's own ENV and nothing of the host's, as an engine does.
"""

from __future__ import annotations

import os

IMAGE_HOME = "/usr/local/share/tinny/home"
LOGIN_SHELL = "/usr/local/share/tinny/shell"  # a link
STAMP = "/usr/local/share/tinny/stamp"  # differs from build to build
NOTE = ".tinny-image-1"  # in the box's home: what it has of the image's
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_NOT_THE_IMAGES = (b"HOSTNAME", b"LC_CTYPE", b"TERM")  # engines and Python set these
_OF_A_CLUSTER = (b"KUBERNETES_SERVICE_", b"KUBERNETES_PORT")  # programs would take it for theirs to call


def over_image(given: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """The variables of a command for which the keeper has `given` these. `$PATH` in its PATH is the image's."""
    env = {b"LANG": b"C.UTF-8"} | {name: value for name, value in os.environb.items() if name not in _NOT_THE_IMAGES}
    env = {name: value for name, value in env.items() if not name.startswith(_OF_A_CLUSTER)}
    if os.path.islink(LOGIN_SHELL):
        env[b"SHELL"] = os.readlink(LOGIN_SHELL.encode())
    own, mark = env.get(b"PATH") or SYSTEM_PATH.encode(), b"$PATH"
    path = b":".join(own if folder == mark else folder for folder in given.get(b"PATH", mark).split(b":"))
    return env | given | dict.fromkeys((b"PATH", b"TINNY_PATH"), path)


def read_stamp() -> bytes:
    return _first_line(STAMP)


def is_furnished(home: str) -> bool:
    return _first_line(f"{home}/{NOTE}") == read_stamp()


def _first_line(path: str) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.readline(256).strip()
    except OSError:
        return b""
