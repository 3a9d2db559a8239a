"""Find extensions, in Python and in TypeScript."""

import os
from collections.abc import Sequence

from tinny.base.paths import in_box
from tinny.base.problem import Problem
from tinny.pie.context.discovery import Found, Kind, Source, discover, standard_sources, visible
from tinny.pie.context.jsonfile import package_json
from tinny.pie.context.settings import Settings
from tinny.pie.tools.ignoring import Ignores
from tinny.pie.tools.paths import resolve

REMOTE = ("npm:", "git:", "http://", "https://", "ssh://")  # how a source starts that is not a path
_INDEXES = ("index.ts", "index.js", "__init__.py")


def _entry_points(folder: str) -> list[str]:
    """Of a folder that is one extension."""
    manifest = package_json(folder).get("pi")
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


def given_sources(given: Sequence[str], cwd: str) -> list[str]:
    """Those of `-e`, with whole paths. One may be a gate, so none may be missing. `builtin:` names nothing here."""
    sources = [source.strip() for source in given if not source.startswith("builtin:")]
    sources = [source if source.startswith(REMOTE) else resolve(source, cwd) for source in sources]
    for source in sources:
        if not source.startswith(REMOTE) and not os.path.exists(source):
            fix = "correct the path after -e" + (", and keep it in the project or --mount it" if in_box() else "")
            raise Problem("extension_missing", f"the extension {source} does not exist", fix=fix)
    return sources


def find_extensions(
    settings: Settings, given: Sequence[str], only_given: bool, packaged: Sequence[Source]
) -> list[Found]:
    """Those named by `-e` come first."""
    given = [path for path in given if not is_package(path, settings.cwd)]
    usual = [] if only_given else [*standard_sources(EXTENSIONS, settings), *packaged]
    tried = [source for source in packaged if source.scope == "temporary"]
    return discover(EXTENSIONS, [Source(given, settings.cwd, "temporary"), *tried, *usual])
