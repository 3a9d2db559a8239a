"""Prepare the box's home from inside.

write    the file gets this content
create   the file gets this content unless it exists
link     the path becomes a link to this content; what the box had there is kept as PATH.old
folder   the path is a folder
offer    the file follows this content, and goes when that is empty; what the box made of it stays until the content
         changes, and is then kept as PATH.old
"""

import os


def plant(path: str, action: str, content: str) -> None:
    if action == "offer":
        return _offer(path, os.fsencode(content))
    os.makedirs(path if action == "folder" else os.path.dirname(path), exist_ok=True)
    if action == "link":
        _link(path, content)
    elif action == "write" or (action == "create" and not os.path.lexists(path)):
        _write(path, os.fsencode(content))


def _offer(path: str, data: bytes) -> None:
    last = _read(record := f"{path}.tinny")
    if data == last and (not data or os.path.lexists(path)):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    present = _read(path)
    if data and present not in (b"", last, data):
        _write(f"{path}.old", present)
    if data:
        _write(path, data)
    elif present == last:
        try:
            os.unlink(path)
        except FileNotFoundError:
            pass  # another box was first
    _write(record, data)


def _read(path: str) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(1 << 20) or b""
    except OSError:
        return b""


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
