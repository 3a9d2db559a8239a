"""Find resource files. A `Kind` says what such a file looks like, and a `Source` where to look."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from tinny.base.paths import home, parents
from tinny.base.record import Record
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json
from tinny.pie.tools.globs import glob_matcher
from tinny.pie.tools.ignoring import Ignores, entries, up_to_repository
from tinny.pie.tools.paths import resolve


class Kind(Record):
    name: str  # of its setting, and of its folder
    in_folder: Callable[[str], Iterable[str]]
    shared: bool = False  # also kept in `.agents`, for every agent


class Source(Record):
    paths: Sequence[str]  # files and folders, from `base`
    base: str
    scope: str  # user, project or temporary
    label: str = "local"  # Pi's `source`: local, auto, or a package's name
    origin: str = "top-level"  # or package
    filters: Sequence[str] = ()  # glob, !glob, +path, -path


class Found(Record):
    path: str
    source: Source

    def info(self) -> Json:
        """Pi's `sourceInfo`."""
        source = self.source
        info = {"path": self.path, "source": source.label, "scope": source.scope, "origin": source.origin}
        listed = source.label == "local" and source.scope != "temporary"
        base = os.path.dirname(self.path) if source.scope == "temporary" else source.base
        return info if listed else info | {"baseDir": base}


def standard_sources(kind: Kind, settings: Settings) -> list[Source]:
    """The project's, then the user's: of two resources with one name, the first is used."""
    scopes = [("user", settings.agent_dir, settings.user, [home()])]
    if settings.trusted:
        above = [folder for folder in up_to_repository(settings.cwd) if os.path.realpath(folder) != home()]
        scopes.insert(0, ("project", settings.project_dir, settings.project, above))
    sources = []
    for scope, base, layer, sharing in scopes:
        listed = layer.get(kind.name, [])
        signed = [entry for entry in listed if entry.startswith(("!", "+", "-"))]
        filters = [entry for entry in listed if entry in signed or "*" in entry or "?" in entry]
        sources.append(Source([entry for entry in listed if entry not in filters], base, scope, filters=filters))
        bases = [base, *(os.path.join(folder, ".agents") for folder in sharing if kind.shared)]
        sources += [Source([kind.name], folder, scope, "auto", filters=signed) for folder in bases]
    return sources


def discover(kind: Kind, sources: Iterable[Source]) -> list[Found]:
    """Each file once, in the order of the sources. The first source that holds it decides whether it is on."""
    found: dict[str, Found] = {}
    off = set()
    for source in sources:
        for entry in source.paths:
            path = resolve(entry.strip(), source.base)
            for file in [path] if os.path.isfile(path) else kind.in_folder(path):
                if not enabled(file, source):
                    off.add(file)
                elif file not in off or source.scope == "temporary":
                    found.setdefault(os.path.realpath(file), Found(file, source))
    return list(found.values())


def visible(folder: str, ignores: Ignores) -> Iterator[os.DirEntry[str]]:
    """The entries that can be resources or hold them. Links are followed, unless they lead in a circle."""
    for entry in entries(folder):
        if entry.name.startswith(".") or entry.name == "node_modules" or not os.path.exists(entry):
            continue
        circular = entry.is_symlink() and os.path.realpath(entry) in map(os.path.realpath, parents(entry.path))
        if not circular and not ignores.hides(entry.path, entry.is_dir()):
            yield entry


def files_ending(suffix: str) -> Callable[[str], list[str]]:
    return lambda folder: [
        entry.path
        for entry in visible(folder, Ignores().within(folder))
        if entry.name.endswith(suffix) and entry.is_file()
    ]


def enabled(path: str, source: Source) -> bool:
    if not source.filters:
        return True
    paths = [path, os.path.dirname(path)] if path.endswith("/SKILL.md") else [path]
    for sign, verdict in ("-", False), ("+", True):
        if any(entry[0] == sign and resolve(entry[1:], source.base) in paths for entry in source.filters):
            return verdict
    names = [name for one in paths for name in (one, os.path.relpath(one, source.base))]

    def matches(globs: list[str]) -> bool:
        return any(any(map(glob_matcher(os.path.expanduser(glob)), names)) for glob in globs)

    wanted = [entry for entry in source.filters if entry[0] not in "!+-"]
    return (not wanted or matches(wanted)) and not matches([entry[1:] for entry in source.filters if entry[0] == "!"])
