"""Container profiles as definitions, with the built-in one and those that tinny installs."""

from __future__ import annotations

import os

from tinny.api.definitions import Definitions
from tinny.base.files import read_text
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say
from tinny.config.container_profile import HOST, PROFILES
from tinny.config.container_profile_file import DEFAULTS
from tinny.config.document import Document
from tinny.config.named import Fault
from tinny.config.shipped_profiles import is_unedited, shipped_profiles
from tinny.config.workspace import readable_workspaces

_HOST = {"description": "This machine's own tools, read-only, with no image", "base_image": None, "builtIn": True}


class _ContainerProfiles(Definitions):
    def show(self, name: str) -> Document:
        if name == HOST:
            return dict(_HOST)
        self.install_shipped()
        return super().show(name)

    def apply(self, name: str, document: object, *, dry_run: bool = False, origin: str = "the input") -> Document:
        if name.lower() in shipped_profiles():
            self.install_shipped()
        return super().apply(name, document, dry_run=dry_run, origin=origin)

    def install_shipped(self) -> None:
        """Add those that are missing, and update those that the user has not edited."""
        try:
            with self.lock():
                taken = {name.lower() for name in self.shelf.files()}
                for name, text in shipped_profiles().items():
                    if name not in taken or self._is_outdated(name, text):
                        self.write(name, text)
        except OSError as error:  # a config folder may be read-only on purpose
            say(f"tinny's own container profiles were not installed in {self.shelf.folder}: {error.strerror}")

    def summaries(self) -> list[Document]:
        """A file that cannot be used is a warning."""
        self.install_shipped()
        rows: list[Document] = [{"name": HOST, **_HOST}]
        for name, profile in sorted(self.shelf.load_all().items()):
            if isinstance(profile, Fault):
                say(f"skipped {profile.problem()}")
            else:
                about = {"description": profile.description, "base_image": profile.base_image}
                rows.append({"name": name, **about, "builtIn": False})
        return rows

    def delete(self, name: str, *, dry_run: bool = False) -> Document:
        """`reinstalled` says that tinny's own profile of this name will take its place."""
        if name == HOST:
            message = f"the container profile `{HOST}` is built in"
            raise Problem("built_in", message, fix="name one that has a file", status=BAD_INPUT, badInput=name)
        self.install_shipped()
        users = [each.name for each in readable_workspaces() if each.profile == name]
        impact = {"name": name, "workspaces": users, "reinstalled": name in shipped_profiles()}
        with self.lock():
            path = self.shelf.need(name)
            if dry_run:
                return {"action": "delete", "dryRun": True, "path": path, **impact}
            os.unlink(path)
        return {"action": "deleted", "path": path, **impact}

    def _is_outdated(self, name: str, shipped: str) -> bool:
        try:
            text = read_text(self.shelf.path(name))
        except Problem:
            return False  # whatever it is, tinny did not write it
        return text is not None and is_unedited(text) and text.splitlines() != shipped.splitlines()


container_profiles = _ContainerProfiles(PROFILES, DEFAULTS)
