"""Unpack an image's files. The archive is hostile, and no privilege is needed."""

from __future__ import annotations

import os
import shutil
import tarfile
from typing import IO

from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import printable

_MAX_PATH = 4096


def unpack(archive: IO[bytes], root: str, progress: Progress) -> None:
    """`root` is an empty folder. All files become the user's, so what only the image's root could read is left out."""
    tree = _Tree(root)
    try:
        with tarfile.open(fileobj=archive, mode="r|", bufsize=1 << 16) as tar:
            for member in tar:
                tree.add(member, tar)
                progress.advance(1, member.size)
    except (tarfile.TarError, ValueError, OverflowError) as error:
        message = f"the image cannot be unpacked: {printable(str(error))}"
        raise Problem("image_damaged", message, fix="build it again, or use another base image") from None
    except OSError as error:
        message = f"the image cannot be unpacked: {printable(str(error))}"
        raise Problem("unpack_failed", message, fix="make room in tinny's cache, or use another base image") from None


class _Tree:
    """It writes only into folders that it has made itself, and so never through a link."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folders, self._others, self._private = {"/"}, set[str](), set[str]()

    def add(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        if (path := _path(member.name)) == "/":
            return
        linked = _path(member.linkname) if member.islnk() else ""
        if _is_private(member) or not self._private.isdisjoint((linked, *parents(path))):
            self._private.add(path)
            return
        if member.isdev():
            return
        for folder in reversed([path, *parents(path)] if member.isdir() else parents(path)):
            self._make_folder(folder)
        if member.isdir():
            return
        place = self._root + path
        if path in self._others:
            os.unlink(place)
        if member.issym():
            os.symlink(member.linkname, place)
        elif linked in self._others:
            os.link(self._root + linked, place, follow_symlinks=False)
        elif member.isreg() and not member.issparse() and (content := tar.extractfile(member)):
            with open(place, "xb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
                os.fchmod(file.fileno(), 0o755 if member.mode & 0o111 else 0o644)
            os.utime(place, (member.mtime, member.mtime))  # Python's compiled files go by it
        else:
            raise ValueError(f"{path} is not a plain file, a folder or a link to one of the image's")
        self._others.add(path)

    def _make_folder(self, path: str) -> None:
        if path in self._others:
            raise ValueError(f"{path} is a link or a file, and is also used as a folder")
        if path not in self._folders:
            os.mkdir(self._root + path)
            os.chmod(self._root + path, 0o755)
            self._folders.add(path)


def _path(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or len(name) > _MAX_PATH:
        raise ValueError(f"{name[:200]} is not a path in the image")
    return "/" + "/".join(parts)


def _is_private(member: tarfile.TarInfo) -> bool:
    return member.uid == 0 and not member.issym() and not member.mode & 0o005
