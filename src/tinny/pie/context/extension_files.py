"""Find extensions, in Python and in TypeScript."""

import os
from collections.abc import Callable, Sequence

from tinny.base.problem import Problem
from tinny.base.settings import read_settings
from tinny.pie.context.discovery import Found, Kind, Source, discover, standard_sources, visible
from tinny.pie.context.settings import Settings
from tinny.pie.tools.ignoring import Ignores
from tinny.pie.tools.paths import resolve

REMOTE = ("npm:", "git:", "http://", "https://", "ssh://")  # how a source starts that is not a path
_INDEXES = ("index.ts", "index.js", "__init__.py")


def _entry_points(folder: str) -> list[str]:
    """Of a folder that is one extension."""
    try:
        manifest = (read_settings(os.path.join(folder, "package.json")) or {}).get("pi")
    except Problem:
        manifest = None
    listed = manifest.get("extensions") if isinstance(manifest, dict) else None
    named = [os.path.normpath(os.path.join(folder, str(name))) for name in listed] if isinstance(listed, list) else []
    indexes = [os.path.join(folder, name) for name in _INDEXES]
    return list(filter(os.path.isfile, named)) or list(filter(os.path.isfile, indexes))[:1]


def _in_folder(folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    if own := _entry_points(folder):
        return own
    files: list[str] = []
    for entry in visible(folder, Ignores().within(folder)):
        if entry.is_dir():
            files += _entry_points(entry.path)
        elif entry.name.endswith((".py", ".ts", ".js")) and not (entry.name[0] == "_" and entry.name.endswith(".py")):
            files.append(entry.path)
    return files


EXTENSIONS = Kind("extensions", _in_folder)


def is_package(source: str, cwd: str) -> bool:
    return source.strip().startswith(REMOTE) or os.path.isdir(resolve(source, cwd))


def find_extensions(
    settings: Settings,
    given: Sequence[str],
    only_given: bool,
    missing: Callable[[str], None],
    packaged: Sequence[Source],
) -> list[Found]:
    """Those named by `-e` come first. Pi's `builtin:` entries name nothing here."""
    given = [path for path in given if not path.startswith("builtin:") and not is_package(path, settings.cwd)]
    for path in given:
        if not os.path.exists(resolve(path, settings.cwd)):
            missing(path)
    usual = [] if only_given else [*standard_sources(EXTENSIONS, settings), *packaged]
    tried = [source for source in packaged if source.scope == "temporary"]
    return discover(EXTENSIONS, [Source(given, settings.cwd, "temporary"), *tried, *usual])
