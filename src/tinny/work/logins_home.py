"""Reach a folder in a box's home from the host, through no link."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def folder_in(home: str, path: str, *, create: bool = False) -> Iterator[int | None]:
    """Its descriptor, or None if anything but folders lies on the way."""
    with contextlib.ExitStack() as stack:
        folder: int | None = None
        try:
            for name in (home, *filter(None, path.split("/"))):
                if create:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, 0o700, dir_fd=folder)
                folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
        except OSError:
            folder = None
        yield folder
