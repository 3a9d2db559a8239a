"""The commands that start a pod's tether. Its image has Python and nothing of tinny, so the keeper brings the guest."""

from __future__ import annotations

import functools
import io
import zipfile

from tinny.base.files import list_folder
from tinny.base.paths import package_path
from tinny.guest.tether_join import RELEASED
from tinny.plan.spec import guest_command

GRACE_SECONDS = 600
TETHER_FOLDER = "/run/tinny-tether"  # a volume that only the first container has

# Not the image's PATH, which may name a folder that the box can write.
_PYTHON = ("/usr/bin/env", "-i", "PATH=/usr/bin:/usr/local/bin", "python3", "-ISBc")
# The first wait is short: while the hook holds a pod, its node will not even delete it.
_AWAIT_GUEST = """import _signal, os, sys, time
_signal.signal(_signal.SIGTERM, lambda *_: os._exit(1))
guest, end = sys.argv[1] + "/guest.zip", time.monotonic() + min(float(sys.argv[2]), 120)
while not os.path.exists(guest):
    if time.monotonic() > end:
        sys.exit("tinny: no keeper has come")
    time.sleep(0.01)
sys.path.append(guest)
from tinny.guest.tether import main
main()"""
_BRING_GUEST = """import os, sys
guest, size, data = sys.argv[1] + "/guest.zip", int(sys.argv.pop()), b""
while len(data) < size:
    data += os.read(0, size - len(data)) or sys.exit(1)
if not os.path.exists(guest):
    with open(part := f"{guest}.{os.getpid()}", "wb") as file:
        file.write(data)
    os.rename(part, guest)
sys.path.append(guest)
from tinny.guest.tether_join import main
main()"""
_AWAIT_FILE = """import os, sys, time
while not os.path.exists(sys.argv[1]):
    time.sleep(0.01)"""


def carrier_command(grace: float = GRACE_SECONDS, folder: str = TETHER_FOLDER) -> list[str]:
    """Process 1 of the first container."""
    return [*_PYTHON, _AWAIT_GUEST, folder, str(grace)]


def hold_command(folder: str = TETHER_FOLDER) -> list[str]:
    """That container's postStart hook. The next container does not start until it ends."""
    return [*_PYTHON, _AWAIT_FILE, f"{folder}/{RELEASED}"]


def box_command(module: str, *arguments: str, folder: str = TETHER_FOLDER) -> list[str]:
    """Process 1 of the box's container."""
    return list(guest_command("tether_join", folder, module, *arguments))


def join_command(folder: str) -> list[str]:
    """What each connection runs in the first container. Its input begins with `guest_archive()`."""
    return [*_PYTHON, _BRING_GUEST, folder, str(len(guest_archive()))]


@functools.cache
def guest_archive() -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("tinny/__init__.py", "")
        for name in list_folder(package_path("guest")):
            if name.endswith(".py"):
                archive.write(package_path("guest", name), f"tinny/guest/{name}")
    return content.getvalue()
