"""The packages of one run, as sources for `context.discovery`. What is declared but missing is installed first."""

import os
from collections.abc import Callable, Sequence

from tinny.base.problem import Problem
from tinny.pie.context.discovery import Kind, Source, enabled
from tinny.pie.context.settings import Settings
from tinny.pie.packages.contents import offered
from tinny.pie.packages.origins import Local, Npm
from tinny.pie.packages.scopes import Package, Scope, npm_command, scopes_of
from tinny.pie.packages.store import Store


class Packages:
    def __init__(self, settings: Settings, given: Sequence[str], offline: bool, warn: Callable[[str], None]) -> None:
        """`given` are the sources of `-e`."""
        self._settings, self._warn = settings, warn
        self._offline = offline or os.environ.get("PI_OFFLINE", "").lower() in ("1", "true", "yes")
        scopes = [Scope("temporary", settings.cwd, [Store(settings.agent_dir, temporary=True)], list(given))]
        try:
            scopes += scopes_of(settings)
        except Problem as problem:
            self._report(problem)
        layers: dict[str, list[Package]] = {}
        for package in (package for scope in scopes for package in scope.packages(self._reporter(scope))):
            above = layers.setdefault(package.origin.identity(), [])
            if all(other.is_delta() for other in above):
                above.append(package)
        self._roots = [(root, stack) for stack in layers.values() if (root := self._provide(stack[-1]))]

    def sources(self, kind: Kind) -> list[Source]:
        return [source for root, stack in self._roots for source in self._sources(kind, root, stack)]

    def _sources(self, kind: Kind, root: str, stack: list[Package]) -> list[Source]:
        sources, decided = [], set[str]()
        for package in stack:
            filters = (package.filters or {}).get(kind.name)
            scope = "user" if package.scope.name == "box" else package.scope.name
            base = os.path.dirname(root) if os.path.isfile(root) else root
            source = Source((), base, scope, package.source, "package")
            files = offered(kind, root, package, self._warn)
            if package.is_delta():
                verdicts = _delta(files, filters or [], source)
            else:
                narrowed = source.replace(filters=filters or ())
                verdicts = {file: filters != [] and enabled(file, narrowed) for file in files}
            sources.append(source.replace(paths=[file for file, on in verdicts.items() if on and file not in decided]))
            decided |= verdicts.keys()
        return sources

    def _provide(self, package: Package) -> str | None:
        origin, path = package.origin, package.path()
        if isinstance(origin, Local):
            if not path:
                self._warn(f"{origin.path} does not exist")
            return path
        is_fixed = origin.pin() if isinstance(origin, Npm) else len(origin.ref or "") in (40, 64)
        if path and (package.scope.name != "temporary" or is_fixed or self._offline):
            return path
        if self._offline:
            fix = "leave out --offline" if package.scope.name == "temporary" else "run `pie update`"
            message = f"{package.source} is not installed, and pie is offline"
            self._reporter(package.scope)(Problem("package_missing", message, fix=fix))
            return None
        from tinny.pie.packages.fetching import fetch

        try:
            fetch(origin, package.scope.stores[0], npm_command(self._settings))
        except Problem as problem:
            if not path and package.scope.name == "temporary":
                raise
            outcome = "is used as it was" if path else "is not installed"
            self._warn(f"{package.source} {outcome}: {problem.message}\n  fix: {problem.fix}")
        return package.path()

    def _reporter(self, scope: Scope) -> Callable[[Problem], None]:
        """What `-e` names may hold a gate, so pie does not go on without it."""

        def refuse(problem: Problem) -> None:
            raise problem

        return refuse if scope.name == "temporary" else self._report

    def _report(self, problem: Problem) -> None:
        self._warn(f"{problem.message}: {problem.fix}")


def _delta(files: list[str], filters: Sequence[str], source: Source) -> dict[str, bool]:
    """Whether each file that a filter names is on. The last filter decides."""
    verdicts: dict[str, bool] = {}
    for entry in filter(None, filters):
        as_exclusion = "-" + entry[1:] if entry[0] in "+-" else "!" + entry.removeprefix("!")
        probe = source.replace(filters=[as_exclusion])
        verdicts |= {file: entry[0] not in "!-" for file in files if not enabled(file, probe)}
    return verdicts
