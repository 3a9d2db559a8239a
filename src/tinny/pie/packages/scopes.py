"""Where packages are declared: in a trusted project's settings, in a box's own, and in the user's."""

import os
from collections.abc import Callable, Sequence

from tinny.base.paths import in_box
from tinny.base.pi_layout import RESOURCES
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.pie.context.jsonfile import read_object
from tinny.pie.context.settings import BOX_PACKAGES, Settings
from tinny.pie.messages import Json
from tinny.pie.packages.origins import Git, Local, Npm, Origin, origin_of
from tinny.pie.packages.store import Store


class Scope(Record):
    name: str  # project, box, user or temporary
    base: str  # holds its settings.json, and its paths start here
    stores: Sequence[Store]  # the first is the one that is written
    entries: object

    def package(self, entry: object) -> "Package":
        fields: Json = entry if isinstance(entry, dict) else {"source": entry}
        lists = [fields.get(kind, []) for kind in RESOURCES]
        if not isinstance(fields.get("source"), str) or not all(map(is_texts, lists)):
            message = f"{str(entry)[:80]} in {self.base}/settings.json is not a package"
            raise Problem("bad_source", message, fix="write a source, or an object with one", status=BAD_INPUT)
        filters = entry if isinstance(entry, dict) else None
        return Package(fields["source"], origin_of(fields["source"], self.base), self, filters)

    def packages(self, report: Callable[[Problem], None]) -> list["Package"]:
        found = []
        for entry in self.entries if isinstance(self.entries, list) else [self.entries]:
            try:
                found.append(self.package(entry))
            except Problem as problem:
                report(problem)
        return found


class Package(Record):
    source: str
    origin: Origin
    scope: Scope
    filters: Json | None

    def is_delta(self) -> bool:
        """It only turns resources on and off, over the user's entry for the same package."""
        return self.filters is not None and self.filters.get("autoload") is False

    def path(self) -> str | None:
        """None if it is not installed."""
        if isinstance(self.origin, Local):
            return self.origin.path if os.path.exists(self.origin.path) else None
        return store.place(self.origin) if (store := self.store(self.origin)) else None

    def store(self, origin: Npm | Git) -> Store | None:
        return next((store for store in self.scope.stores if store.holds(origin)), None)


def scopes_of(settings: Settings) -> list[Scope]:
    """The first that declares a package decides about it."""
    user = Scope("user", settings.agent_dir, [Store(settings.agent_dir)], settings.user.get("packages", []))
    scopes = [user]
    if in_box():
        # The host's `npm` and `git` are read-only here, and its list of packages replaces the box's when it changes.
        own = Store(f"{settings.agent_dir}/{BOX_PACKAGES}")
        box = Scope("box", own.folder, [own], read_object(f"{own.folder}/settings.json").get("packages", []))
        scopes = [box, user.replace(stores=[own, *user.stores])]
    if settings.trusted:
        folder = settings.project_dir
        scopes.insert(0, Scope("project", folder, [Store(folder)], settings.project.get("packages", [])))
    return scopes


def npm_command(settings: Settings) -> list[str]:
    return list(settings["npmCommand"]) if is_texts(settings.get("npmCommand")) else []


def is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)
