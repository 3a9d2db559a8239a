"""Where the programs on the host's PATH are installed."""

from __future__ import annotations

import os
import sys

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_TOP = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")


class Tools(Record):
    mounts: tuple[tuple[str, str, str], ...] = ()  # source, target, why
    links: tuple[tuple[str, str], ...] = ()
    path: tuple[str, ...] = ()


def look_tools(environ: Mapping[str, str], project: str) -> Tools:
    path = tuple(folder for folder in environ.get("PATH", "").split(":") if os.path.isdir(folder))
    bins = [folder for folder in (*path, f"{sys.base_prefix}/bin") if not folder.startswith((*_TOP, project))]
    parts = [*_TOP, *bins, *(f"{os.path.dirname(folder)}/lib" for folder in bins)]
    folders = [part for part in parts if os.path.isdir(part) and os.path.realpath(part) == part]
    links = tuple((top, os.readlink(top)) for top in _TOP if os.path.islink(top))
    return Tools(tuple((folder, folder, "tools") for folder in folders), links, path)
