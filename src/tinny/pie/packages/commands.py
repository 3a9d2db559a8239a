"""`pie install`, `remove`, `update` and `list`."""

import argparse
import os
from collections.abc import Sequence

from tinny.base.paths import in_box
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.text import did_you_mean, printable, say
from tinny.pie.context.jsonfile import change_object
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json
from tinny.pie.packages.fetching import discard, fetch
from tinny.pie.packages.origins import Local, Npm, Origin, origin_of
from tinny.pie.packages.scopes import Package, Scope, npm_command, scopes_of
from tinny.pie.subcommands import add_command, add_local, settings_for


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("pie")
    commands = parser.add_subparsers(required=True)
    for names, act, purpose in (
        ("install", _install, "Install a package and add it to the settings"),
        ("remove uninstall", _remove, "Delete a package and take it out of the settings"),
    ):
        command = add_local(add_command(commands, names, act, purpose))
        command.add_argument("source", help="npm:NAME[@VERSION], git:HOST/OWNER/NAME[@REF], a URL or a path")
    update = add_command(commands, "update", _update, "Bring packages up to date, within what their sources pin")
    update.add_argument("source", nargs="?", help="only this one")
    update.add_argument("--extension", metavar="SOURCE", help="only this one")
    update.add_argument("--extensions", "--all", action="store_true", help="all of them, which is the default")
    add_command(commands, "list", _list, "List the packages in the settings")
    given = parser.parse_args(words)
    return int(given.act(given, settings_for(given)))


def _chosen_scopes(given: argparse.Namespace, settings: Settings) -> list[Scope]:
    if given.local and not settings.trusted:
        raise Problem("project_untrusted", f"{settings.cwd} is not trusted", fix="look at its .pi, then add --approve")
    return [scope for scope in scopes_of(settings) if (scope.name == "project") == given.local]


def _install(given: argparse.Namespace, settings: Settings) -> int:
    origin, scope, source = origin_of(given.source, settings.cwd), _chosen_scopes(given, settings)[0], given.source
    if not isinstance(origin, Local):
        say(f"installing {source}")
        fetch(origin, scope.stores[0], npm_command(settings))
    elif os.path.exists(origin.path):
        source = os.path.relpath(origin.path, scope.base)
    else:
        raise _missing(source, origin)
    _declare(scope, origin, source)
    print(f"Installed {printable(given.source)}")
    return 0


def _missing(source: str, origin: Local) -> Problem:
    message, fix = f"{origin.path} does not exist", "check the path"
    if not source.startswith((".", "/", "~")):
        fix += f", or write npm:{source} or git:{source}"
    elif in_box():
        message += " in the box"
        fix += "; for a folder outside the project, use `tinny pie --no-box install`"
    return Problem("package_missing", message, fix=fix, status=NOT_FOUND)


def _remove(given: argparse.Namespace, settings: Settings) -> int:
    for package in _matching(given.source, _chosen_scopes(given, settings), settings.cwd):
        if not isinstance(package.origin, Local):
            discard(package.origin, package.scope.stores[0], npm_command(settings))
        _declare(package.scope, package.origin, None)
        if package.scope.name == "user" and in_box():
            say("it is the host's, and only hidden in this project's boxes; `tinny pie --no-box remove` removes it")
    print(f"Removed {printable(given.source)}")
    return 0


def _update(given: argparse.Namespace, settings: Settings) -> int:
    failures: list[Problem] = []
    scopes, only = scopes_of(settings), given.source or given.extension
    packages = [package for scope in scopes for package in scope.packages(failures.append)]
    whole = {package.origin.identity() for package in packages if not package.is_delta()}
    boxed = {package.origin.identity() for package in packages if package.scope.name == "box"}
    for package in _matching(only, scopes, settings.cwd) if only else packages:
        identity = package.origin.identity()
        if (package.is_delta() and identity in whole) or (package.scope.name == "user" and identity in boxed):
            continue
        try:
            print(printable(f"{package.source}: {_updated(package, settings)}"), flush=True)
        except Problem as problem:
            failures.append(problem)
    for failure in failures:
        say(f"{failure.message}\n  fix: {failure.fix}")
    return int(bool(failures))


def _updated(package: Package, settings: Settings) -> str:
    origin, store = package.origin, package.scope.stores[0]
    if isinstance(origin, Local):
        return "used in place"
    if isinstance(origin, Npm) and origin.pin() and package.path():
        return "pinned"
    if package.store(origin) not in (None, store):
        return "the host's, which is read-only here; update it with `tinny pie --no-box update`"
    before = store.version(origin)
    fetch(origin, store, npm_command(settings))
    return "up to date" if (after := store.version(origin)) == before else f"{before or 'missing'} -> {after}"


def _list(given: argparse.Namespace, settings: Settings) -> int:
    blocks = []
    for scope in reversed(scopes_of(settings)):
        lines = [f"{scope.name.title()} packages:"]
        for package in scope.packages(lambda problem: say(problem.message)):
            lines.append(f"  {package.source}{' (filtered)' * (package.filters is not None)}")
            lines.append(f"    {package.path() or 'not installed'}")
        if len(lines) > 1:
            blocks.append("\n".join(map(printable, lines)))
    print("\n\n".join(blocks) or "No packages installed.")
    return 0


def _matching(source: str, scopes: list[Scope], cwd: str) -> list[Package]:
    identity = origin_of(source, cwd).identity()
    packages = [package for scope in scopes for package in scope.packages(lambda problem: None)]
    found = [package for package in packages if package.origin.identity() == identity]
    if found := found or [package for package in packages if package.source == source]:  # as `list` prints it
        return found
    message = f"{source} is not among the packages{did_you_mean(source, [package.source for package in packages])}"
    raise Problem("package_missing", message, fix="see `pie list`; the project's need -l", status=NOT_FOUND)


def _declare(scope: Scope, origin: Origin, source: str | None) -> None:
    """Set the source of the package's entry, which keeps its place and its filters. None takes it out."""

    def is_it(entry: object) -> bool:
        try:
            return scope.package(entry).origin.identity() == origin.identity()
        except Problem:
            return False

    def change(layer: Json) -> None:
        entries = layer.get("packages") or []
        entries = layer["packages"] = entries if isinstance(entries, list) else [entries]
        at = next((at for at, entry in enumerate(entries) if is_it(entry)), None)
        if source is None:
            entries[:] = [entry for entry in entries if not is_it(entry)]
        elif at is None:
            entries.append(source)
        else:
            entries[at] = entries[at] | {"source": source} if isinstance(entries[at], dict) else source

    change_object(f"{scope.base}/settings.json", change)
