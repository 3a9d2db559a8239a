"""Which folders of the host a box has been able to write. Nothing in them may decide what the host does."""

from __future__ import annotations

import os

from tinny.base.cache import unwatched
from tinny.base.digest import folder_name
from tinny.base.files import list_folder, read_bytes, remove_file, write_atomic
from tinny.base.paths import parents, state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_OF_DRAFTS = "/drafts"


def marks_folder() -> str:
    """Whatever is cached and depends on the marks watches this."""
    return state_path("writable-1")


def note_writable(folder: str) -> None:
    """Record, before the box starts, that it can write the real path `folder`."""
    if not os.path.exists(mark := _mark(marks_folder(), folder)):
        write_atomic(mark, folder)


def forget_writable(folder: str) -> None:
    """For a folder of tinny's own that has been removed."""
    remove_file(_mark(marks_folder(), folder))


def box_could_write(path: str) -> bool:
    """Whether the real path `path` lies in a folder that was ever given to a box to write."""
    marks = marks_folder()
    return any(os.access(_mark(marks, folder), os.F_OK) for folder in (path, *parents(path)))


def beyond_boxes(path: str) -> bool:
    """Whether `path` is absolute, and neither it nor what it leads to lies where a box could write."""
    return path.startswith("/") and not any(map(box_could_write, {os.path.normpath(path), os.path.realpath(path)}))


def _mark(marks: str, folder: str) -> str:
    """Those of drafts lie apart: they come and go, and all that is cached on the others would go with them."""
    apart = _OF_DRAFTS if folder.startswith(f"{marks.rpartition('/')[0]}/projects/") else ""
    return f"{marks}{apart}/{folder_name(folder)}"


def writable_folders(watch: Callable[[str], str] = unwatched) -> list[str]:
    """All the folders that were ever given to a box to write. `watch` is that of `cached`."""
    marks = watch(marks_folder())
    files = (f"{folder}/{name}" for folder in (marks, marks + _OF_DRAFTS) for name in list_folder(folder))
    return [os.fsdecode(path) for file in files if file != marks + _OF_DRAFTS and (path := read_bytes(file))]
