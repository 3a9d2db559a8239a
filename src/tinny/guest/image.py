"""What only the image knows: its variables, its PATH and its user's login shell.

A back end starts the guest with the image's own ENV and nothing of the host's, as an engine does.
"""

import os

IMAGE_HOME = "/usr/local/share/tinny/home"
LOGIN_SHELL = "/usr/local/share/tinny/shell"  # a link
STAMP = "/usr/local/share/tinny/stamp"  # differs from build to build
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

_NOT_THE_IMAGES = (b"HOSTNAME", b"LC_CTYPE", b"TERM")  # engines and Python set these


def over_image(given: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """The variables of a command for which the keeper has `given` these. `$PATH` in its PATH is the image's."""
    env = {b"LANG": b"C.UTF-8"} | {name: value for name, value in os.environb.items() if name not in _NOT_THE_IMAGES}
    if os.path.islink(LOGIN_SHELL):
        env[b"SHELL"] = os.readlink(LOGIN_SHELL.encode())
    own, mark = env.get(b"PATH") or SYSTEM_PATH.encode(), b"$PATH"
    path = b":".join(own if folder == mark else folder for folder in given.get(b"PATH", mark).split(b":"))
    return env | given | dict.fromkeys((b"PATH", b"TINNY_PATH"), path)
