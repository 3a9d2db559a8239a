"""Prepare the box's home from inside.

write    the file gets this content
create   the file gets this content unless it exists
link     the path becomes a link to this content; what the box had there is kept as PATH.old
folder   the path is a folder
"""

import os


def plant(path: str, action: str, content: str) -> None:
    os.makedirs(path if action == "folder" else os.path.dirname(path), exist_ok=True)
    if action == "link":
        _link(path, content)
    elif action == "write" or (action == "create" and not os.path.lexists(path)):
        _write(path, os.fsencode(content))


def _link(path: str, target: str) -> None:
    if os.path.islink(path):
        if os.readlink(path) == target:
            return
    elif os.path.exists(path):
        kept = f"{path}.old"
        while os.path.lexists(kept):
            kept += ".old"
        os.rename(path, kept)
    os.symlink(target, temporary := _beside(path))
    os.replace(temporary, path)


def _write(path: str, data: bytes) -> None:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if file.read(len(data) + 1) == data:
                return
    except OSError:
        pass
    # Other boxes share this home, and may be reading the file now.
    with open(os.open(temporary := _beside(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
        new.write(data)
    os.replace(temporary, path)


def _beside(path: str) -> str:
    return f"{path}.{os.urandom(6).hex()}.tmp"
