"""The resource files that one package offers, by its manifest or its folders. None lies outside it."""

import os
from collections.abc import Callable, Iterator

from tinny.base.paths import is_within
from tinny.base.pi_layout import RESOURCES
from tinny.pie.context.discovery import Kind, Source, enabled, visible
from tinny.pie.context.jsonfile import package_json
from tinny.pie.packages.origins import Local
from tinny.pie.packages.scopes import Package, is_texts
from tinny.pie.tools.globs import glob_matcher
from tinny.pie.tools.ignoring import Ignores

_SIGNS = ("!", "+", "-")


def offered(kind: Kind, root: str, package: Package, warn: Callable[[str], None]) -> list[str]:
    """Before filters narrow it. As in Pi, an entry with filters also gets the folders that the manifest omits."""
    if os.path.isfile(root):
        return [root] if kind.name == "extensions" else []
    manifest = package_json(root).get("pi")
    declared = {
        name: manifest[name] for name in RESOURCES if isinstance(manifest, dict) and is_texts(manifest.get(name))
    }
    entries = declared.get(kind.name, [] if declared and package.filters is None else [kind.name])
    if not entries and (package.filters or {}).get(kind.name):
        entries = [kind.name]
    if kind.name == "extensions" and not declared and isinstance(package.origin, Local):
        is_plain = not any(os.path.isdir(f"{root}/{name}") for name in RESOURCES)
        if is_plain or os.path.isfile(f"{root}/__init__.py"):
            return list(kind.in_folder(root))
    real, files = os.path.realpath(root), list[str]()

    def inside(path: str) -> bool:
        if not (verdict := is_within(os.path.realpath(path), real)):
            warn(f"{path} is not used: it lies outside its package, {root}")
        return verdict

    for entry in entries:
        for path in [] if entry.startswith(_SIGNS) else filter(inside, _named(entry, root)):
            files += [path] if os.path.isfile(path) else filter(inside, _in_folder(kind, path))
    signed = Source((), root, "", filters=[entry for entry in entries if entry.startswith(_SIGNS)])
    return [file for file in dict.fromkeys(files) if enabled(file, signed)]


def _named(entry: str, root: str) -> list[str]:
    if "*" not in entry and "?" not in entry:
        return [os.path.normpath(os.path.join(root, entry))]
    fixed = os.path.dirname(entry[: min(entry.find(sign) for sign in "*?{[" if sign in entry)])
    start, rest = os.path.normpath(os.path.join(root, fixed)), entry[len(fixed) :].strip("/")
    if not is_within(os.path.realpath(start), os.path.realpath(root)):
        return [start]  # to be refused, and not searched
    matches = glob_matcher(f"./{rest}")
    depth = -1 if "**" in rest else rest.count("/")
    return sorted(path for path in _below(start, Ignores(), depth) if matches(os.path.relpath(path, start)))


def _in_folder(kind: Kind, folder: str) -> list[str]:
    """In a package, prompts and themes are also found in subfolders."""
    deeper = _below(folder, Ignores().within(folder), -1) if kind.name in ("prompts", "themes") else ()
    return [file for one in (folder, *filter(os.path.isdir, deeper)) for file in kind.in_folder(one)]


def _below(folder: str, ignores: Ignores, depth: int) -> Iterator[str]:
    for entry in visible(folder, ignores):
        yield entry.path
        if depth and entry.is_dir(follow_symlinks=False):
            yield from _below(entry.path, ignores, depth - 1)
