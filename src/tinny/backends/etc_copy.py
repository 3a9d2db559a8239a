"""Make the copies of /etc that boxes mount, and remove old ones."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from tinny.backends.imageroot_store import inside
from tinny.base.cache import stamp, unwatched
from tinny.base.digest import digest
from tinny.base.locks import Lock
from tinny.host.etc import MAX_FILE_BYTES, Entries, overlay, public_etc
from tinny.plan.spec import CA_BUNDLE, JAVA_STORE

if TYPE_CHECKING:
    from tinny.base.cache import Watch

KEPT_COPIES = 8


def make_copy(copies: str, own: Entries, watch: Watch = unwatched, image: str | None = None) -> str:
    """The name of a folder in `copies` that holds the host's public files, or an image's, with `own` laid over them."""
    entries = sorted(overlay(_image_etc(image) if image else public_etc(watch, CA_BUNDLE, JAVA_STORE), own).items())
    name = digest(repr([(path, digest(entry) if isinstance(entry, bytes) else [entry]) for path, entry in entries]))
    with Lock(f"{copies}/making"):
        if not os.path.lexists(f"{copies}/{name}/profile"):
            prune_copies(copies)
            for leftover in ("new", name):
                shutil.rmtree(f"{copies}/{leftover}", ignore_errors=True)
            _write(f"{copies}/new", dict(entries))
            os.rename(f"{copies}/new", f"{copies}/{name}")
    return name


def _image_etc(image: str) -> Entries:
    entries: Entries = {"profile": b""}
    top = inside(image, "/etc") or ""
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in (*folders, *files)):
            name = str(path.relative_to(top))
            if path.is_symlink():
                entries[name] = os.readlink(path)
            elif path.is_dir():
                entries[name] = None
            elif path.stat().st_size <= MAX_FILE_BYTES:
                entries[name] = path.read_bytes()
    return entries


def _write(top: str, entries: Entries) -> None:
    for name, entry in entries.items():
        path = f"{top}/{name}"
        os.makedirs(path if entry is None else os.path.dirname(path), 0o755, exist_ok=True)
        if isinstance(entry, str):
            os.symlink(entry, path)
        elif entry is not None:
            # Whatever the umask: ssh refuses settings that others can write.
            mode = 0o755 if entry.startswith(b"#!") else 0o644
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(entry)


def prune_copies(copies: str) -> None:
    folders = [entry.path for entry in os.scandir(copies) if entry.is_dir()]
    for folder in sorted(folders, key=lambda path: stamp(path) or (), reverse=True)[KEPT_COPIES - 1 :]:
        lock = Lock(f"{folder}.lock")
        if lock.acquire(wait=False):  # each running box holds its copy's
            os.rename(folder, old := f"{folder}.old")  # so that half a copy is never taken for a whole one
            shutil.rmtree(old, ignore_errors=True)
            os.unlink(lock.path)
            lock.release()
