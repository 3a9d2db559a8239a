"""Reach paths in a folder that a box can rearrange, through no link."""

from __future__ import annotations

import errno
import os
import stat

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class OpenFolders:
    """The open folders on the way to one path below `root`, which may be named from the open folder `start`.

    Each has the owner's permissions in `needs` while it is open, and gets its mode when it is left.
    """

    def __init__(self, root: str, start: int | None = None, needs: int = stat.S_IRWXU) -> None:
        self._root, self._start, self._needs = root, start, needs
        self._open: list[tuple[str, int, int | None]] = []  # path, descriptor, the mode that is due

    def __enter__(self) -> OpenFolders:
        self._enter(self._start, self._root, "")
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._leave()

    def around(self, path: str) -> tuple[int, str]:
        """The folder that holds `path`, and its name there."""
        folder, _, name = path.rpartition("/")
        return self.open(folder), name

    def set_mode(self, path: str, mode: int) -> None:
        descriptor = self.open(path)
        if os.fstat(descriptor).st_mode != mode | stat.S_IRWXU:
            os.fchmod(descriptor, mode & 0o7777 | stat.S_IRWXU)
        self._open[-1] = (path, descriptor, None if mode & stat.S_IRWXU == stat.S_IRWXU else mode)

    def open(self, path: str) -> int:
        while (here := self._open[-1][0]) != path:
            if here and not path.startswith(f"{here}/"):
                self._leave()
            else:
                start = len(here) + 1 if here else 0
                name = path[start:].partition("/")[0]
                self._enter(self._open[-1][1], name, path[:start] + name)
        return self._open[-1][1]

    def _enter(self, parent: int | None, name: str, path: str) -> None:
        held = parent if name == "." else None  # a closed folder does not even show itself
        facts = os.lstat(name, dir_fd=parent) if held is None else os.fstat(held)
        mode = facts.st_mode
        closed = stat.S_ISDIR(mode) and mode & self._needs != self._needs and facts.st_uid == os.geteuid()
        if closed:
            opened = stat.S_IMODE(mode) | self._needs
            if held is None:
                chmod_in(parent, name, opened)
            else:
                os.fchmod(held, opened)
        self._open.append((path, os.open(name, _FOLDER, dir_fd=parent), mode if closed else None))

    def _leave(self) -> None:
        _, descriptor, mode = self._open.pop()
        try:
            if mode is not None:
                os.fchmod(descriptor, stat.S_IMODE(mode))
        finally:
            os.close(descriptor)


def chmod_in(folder: int | None, name: str, mode: int) -> None:
    try:
        os.chmod(name, stat.S_IMODE(mode), dir_fd=folder, follow_symlinks=False)
    except (NotImplementedError, ValueError):  # Python's words for "that is a link"
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from None
