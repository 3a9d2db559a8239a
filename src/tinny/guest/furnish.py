"""Copy what the image put in the user's home into the box's own home, which is mounted over it.

A note there has the stamp of the last image, and a digest of each file that came from it. So a new image replaces and
removes what the last one brought, and keeps as PATH.old a file that the box has changed too.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import stat
import sys

from tinny.guest.image import IMAGE_HOME, NOTE, is_furnished, read_stamp
from tinny.guest.seed import set_aside

_FOLDER = "folder"


def main() -> None:
    """The arguments are the home, and the paths in it that stay as they are once they exist."""
    home, *kept = sys.argv[1:]
    try:
        with open(f"{home}/{NOTE}.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # other boxes share this home
            if not is_furnished(home):
                furnish(home, {f"/{path.strip('/')}" for path in kept})
    except OSError as error:
        sys.exit(str(error))


def furnish(home: str, kept: set[str]) -> None:
    last, now = _last(home), dict[str, str]()
    kept = {path for path in kept if os.path.lexists(home + path)}

    def stays(path: str) -> bool:
        return any(f"{path}/".startswith(f"{top}/") for top in kept)

    ahead = [""]
    while ahead:
        folder = ahead.pop()
        for path in {f"{folder}/{name}" for name in _names(IMAGE_HOME + folder)}:
            if stays(path) and (last or os.path.lexists(home + path)):
                # The first time, saved state or a copy that was cut short must not hide the rest.
                ahead += [path] if not last and _digest(home + path) == _digest(IMAGE_HOME + path) == _FOLDER else []
            elif (wanted := _digest(IMAGE_HOME + path)) and _bring(home, path, wanted, last.get(path)):
                now[path] = wanted
                ahead += [path] if wanted == _FOLDER else []
    for path in sorted(last.keys() - now.keys(), reverse=True):
        folder = os.path.dirname(home + path)
        if not stays(path) and os.path.realpath(folder) == folder and _digest(home + path) == last[path]:
            if last[path] != _FOLDER:
                os.unlink(home + path)
            elif not os.listdir(home + path):
                os.rmdir(home + path)
    with open(new := f"{home}/{NOTE}.new", "wb") as file:
        file.write(read_stamp() + b"\n" + json.dumps(now).encode())
    os.replace(new, f"{home}/{NOTE}")


def _bring(home: str, path: str, wanted: str, last: str | None) -> bool:
    """Returns whether the path is the image's to fill."""
    place = home + path
    present = _digest(place)
    if os.path.islink(place) and present not in (wanted, last):
        return False  # it may lead to a mount, which wins
    if present == wanted or (present and wanted == last != _FOLDER):
        return True
    if os.path.lexists(place) and (present != last or present == _FOLDER):
        set_aside(place)
    elif present:
        os.unlink(place)
    if wanted == _FOLDER:
        os.mkdir(place)
        return True
    if os.path.lexists(new := f"{home}/{NOTE}.new"):
        os.unlink(new)
    shutil.copy2(IMAGE_HOME + path, new, follow_symlinks=False)
    os.replace(new, place)  # a box that is killed leaves no half file
    return True


def _last(home: str) -> dict[str, str]:
    try:
        with open(f"{home}/{NOTE}", "rb") as file:
            return dict(json.loads(file.read().partition(b"\n")[2]))
    except (OSError, ValueError, TypeError):
        return {}


def _names(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def _digest(path: str) -> str | None:
    """None for what is missing, cannot be read, or is no file, folder or link."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(path)}"
        if not stat.S_ISREG(mode):
            return _FOLDER if stat.S_ISDIR(mode) else None
        digest = hashlib.sha256(b"x" if mode & 0o100 else b"-")
        with open(path, "rb") as file:
            while part := file.read(1 << 20):
                digest.update(part)
        return digest.hexdigest()[:32]
    except OSError:
        return None
