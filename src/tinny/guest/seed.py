"""Prepare the box's home from inside.

write    the file gets this content
create   the file gets this content unless it exists
link     the path becomes a link to this content; what the box had there is kept as PATH.old
folder   the path is a folder
copy     the file becomes a copy of the one that this content names, unless it is newer
merge    the JSON or TOML file gets these changes; see `tinny.guest.merge`
tidy     links that lead nowhere are removed, at the path or directly in it
offer    the file follows this content, and goes when that is empty; what the box made of it stays until the content
         changes, and is then kept as PATH.old
furnished  fail unless the home, which is the path, has what the image put there; see `tinny.guest.furnish`
"""

import os


def plant_all(fields: list[bytes]) -> None:
    """HOME, then PATH ACTION CONTENT for each seed."""
    home, *rest = map(os.fsdecode, fields)
    for at in range(0, len(rest), 3):
        plant(os.path.join(home, rest[at]), rest[at + 1], rest[at + 2])


def plant(path: str, action: str, content: str) -> None:
    if action == "offer":
        return _offer(path, os.fsencode(content))
    if action == "merge":
        return _merge(path, content)
    if action == "furnished":
        from tinny.guest.image import is_furnished

        if not is_furnished(path):
            raise OSError("the home is not furnished")
        return None
    if action == "tidy":
        return _tidy(path)
    os.makedirs(path if action == "folder" else os.path.dirname(path), exist_ok=True)
    if action == "link":
        _link(path, content)
    elif action == "copy":
        if not os.path.isfile(path) or os.path.getmtime(path) < os.path.getmtime(content):
            with open(content, "rb") as source:
                _write(path, source.read())
    elif action == "write" or (action == "create" and not os.path.lexists(path)):
        _write(path, os.fsencode(content))


def _tidy(path: str) -> None:
    try:
        names = () if os.path.islink(path) else os.listdir(path)
    except OSError:
        return
    for link in (path, *(f"{path}/{name}" for name in names)):
        if os.path.islink(link) and not os.path.exists(link):
            _remove(link)


def _merge(path: str, changes: str) -> None:
    """A note beside the file holds the last changes, so that most starts parse nothing."""
    folder, name = os.path.split(path)
    note = _read(note_path := f"{folder}/.{name.lstrip('.')}.tinny-1")
    if note.partition(b"\n")[0] == changes.encode() and (not changes or os.path.isfile(path)):
        return
    from tinny.guest.merge import merge

    os.makedirs(folder, exist_ok=True)
    toml = path.endswith(".toml")
    try:
        merged, note = merge(_read(path), note, changes, toml=toml)
    except (ValueError, TypeError, RecursionError, ImportError):  # before 3.11, Python reads no TOML
        set_aside(path)
        merged, note = merge(b"", b"", changes, toml=toml)
    for target, data in ((path, merged), (note_path, note)):
        if data:
            _write(target, data)
        else:
            _remove(target)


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
        _remove(path)
    _write(record, data)


def _read(path: str) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(os.fstat(file.fileno()).st_size) or b""
    except OSError:
        return b""


def _link(path: str, target: str) -> None:
    if os.path.islink(folder := os.path.dirname(path)) and not os.access(folder, os.W_OK):
        return  # another agent that has this home links the whole of the user's folder
    if os.path.islink(path):
        if os.readlink(path) == target:
            return
    elif os.path.exists(path):
        set_aside(path)
    os.symlink(target, temporary := _beside(path))
    os.replace(temporary, path)


def _write(path: str, data: bytes) -> None:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if file.read(len(data) + 1) == data:
                return
    except OSError:
        if os.path.isdir(path):
            set_aside(path)
    # Other boxes share this home, and may be reading the file now.
    with open(os.open(temporary := _beside(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
        new.write(data)
    os.replace(temporary, path)


def set_aside(path: str) -> None:
    kept = f"{path}.old"
    while os.path.lexists(kept):
        kept += ".old"
    try:
        os.rename(path, kept)
    except FileNotFoundError:
        pass  # another box was first


def _remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass  # another box was first


def _beside(path: str) -> str:
    return f"{path}.{os.urandom(6).hex()}.tmp"
