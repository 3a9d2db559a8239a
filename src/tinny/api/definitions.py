"""Read and replace what the user defines in a file: workspaces, container profiles and agents."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from tinny.api.outside import need_host
from tinny.base.files import write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.config.document import Document, as_yaml, differences, with_defaults
from tinny.config.named import Shelf
from tinny.config.yamlfile import Field, read_yaml


class Definitions:
    """`check` refuses a parsed value that does not fit with the rest of the configuration."""

    def __init__(self, shelf: Shelf, defaults: Document, check: Callable[[Any, Field], None] | None = None) -> None:
        self.shelf, self._defaults, self._check = shelf, defaults, check

    def lock(self) -> Lock:
        """Held while one of the files is changed."""
        return Lock(state_path("locks", self.shelf.folder_name))

    def show(self, name: str) -> Document:
        """Exactly what `apply` takes."""
        self.shelf.load(name)
        return self._read(name)

    def apply(self, name: str, document: object, *, dry_run: bool = False, origin: str = "the input") -> Document:
        """Create or replace it, and say what changed."""
        need_host("apply")
        text, root = as_yaml(document, origin)
        value = self.shelf.parse(name, root)
        with self.lock():
            names = self.shelf.files()
            for other in names:
                if other != name and other.lower() == name.lower():
                    fault = f"{name!r} differs only by case from the {self.shelf.noun} in {names[other][0]}"
                    root.refuse(fault, f"use the name {other}, or another one")
            if names.get(name, [])[1:]:
                self.shelf.load(name)  # two files claim it, and replacing one would repair nothing
            if self._check:
                self._check(value, root)
            changes = list(differences(self._earlier(name) if name in names else {}, self._filled(root)))
            action = "update" if name in names else "create"
            if dry_run:
                return {"action": action, "name": name, "dryRun": True, "changes": changes}
            self.write(name, text)
        return {"action": f"{action}d", "name": name, "changes": changes}

    def write(self, name: str, text: str | bytes) -> None:
        """A file that is a link, as into a repository of dotfiles, stays one."""
        path = os.path.realpath(self.shelf.path(name))
        write_atomic(path, text, mode=os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600)

    def _earlier(self, name: str) -> Document:
        try:
            self.shelf.load(name)
            return self._read(name)
        except Problem as problem:
            say(f"replacing what cannot be read: {problem.message}")
            return {}

    def _read(self, name: str) -> Document:
        path = self.shelf.path(name)
        return self._filled(read_yaml(path) or Field(None, path))

    def _filled(self, root: Field) -> Document:
        return with_defaults(root.value or {}, self._defaults)
