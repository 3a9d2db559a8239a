"""A name for a Unix socket's path that is short enough, however deep the state folder lies."""

from __future__ import annotations

import os
import sys

_MAX_ADDRESS = 100  # it must fit in sockaddr_un


class Address:
    """With `by_link`, as where there is no /proc, the short way is a link in a private folder of /tmp."""

    def __init__(self, path: str, *, by_link: bool = sys.platform != "linux") -> None:
        self._path, self._by_link = path, by_link
        self._folder: int | None = None
        self._link = ""

    def __enter__(self) -> str:
        if len(os.fsencode(self._path)) <= _MAX_ADDRESS:
            return self._path
        folder, name = os.path.split(self._path)
        if self._by_link:
            os.mkdir(private := f"/tmp/tinny-{os.urandom(6).hex()}", 0o700)
            self._link = f"{private}/to"
            os.symlink(folder, self._link)
            return f"{self._link}/{name}"
        self._folder = os.open(folder, os.O_RDONLY)
        return f"/proc/self/fd/{self._folder}/{name}"

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            os.close(self._folder)
        if self._link:
            os.unlink(self._link)
            os.rmdir(os.path.dirname(self._link))
