"""A folder of YAML files, each of which defines one named thing, and is parsed only when it has changed."""

from __future__ import annotations

import os

from tinny.base.cache import cached_each
from tinny.base.files import list_folder
from tinny.base.loading import imported
from tinny.base.paths import config_path
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.record import Record
from tinny.base.text import did_you_mean, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class Fault(Record):
    """Why a file cannot be used."""

    message: str
    fix: str
    details: dict[str, object]

    def problem(self) -> Problem:
        return Problem("config_invalid", self.message, fix=self.fix, status=BAD_INPUT, **self.details)


class Shelf(Record):
    noun: str  # what its files define
    folder_name: str  # in the config folder
    parser: str  # a module of tinny.config with `parse(name, Field)`
    maker: str  # the command that makes one

    @property
    def folder(self) -> str:
        return config_path(self.folder_name)

    def files(self) -> dict[str, list[str]]:
        """By name, the files that claim it. More than one is a fault."""
        folder = self.folder
        claims: dict[str, list[str]] = {}
        for file in list_folder(folder):
            name, _, suffix = file.rpartition(".")
            if suffix.lower() in ("yaml", "yml") and name[:1] not in ("", "."):
                claims.setdefault(name.lower(), []).append(file)
        return {
            file.rpartition(".")[0]: [f"{folder}/{each}" for each in files]
            for files in claims.values()
            for file in files
        }

    def path(self, name: str) -> str:
        """Where its file is, or would be."""
        files = self.files()
        for path in files.get(name, ()):
            if os.path.basename(path).rpartition(".")[0] == name:
                return path
        return f"{self.folder}/{name}.yaml"

    def need(self, name: str) -> str:
        """The path of its file, whether or not that is valid."""
        if name not in (names := self.files()):
            raise self.not_found(name, names)
        return self.path(name)

    def load_all(self) -> dict[str, Any]:
        """By name, the parsed value or a `Fault`."""
        return self._load(self.files())

    def load(self, name: str) -> Any:
        if name not in (files := self.files()):
            raise self.not_found(name, files)
        if isinstance(value := self._load({name: files[name]})[name], Fault):
            raise value.problem()
        return value

    def not_found(self, name: str, names: Iterable[str]) -> Problem:
        valid = sorted(names)
        message = f"there is no {self.noun} {name!r}{did_you_mean(name, valid)}"
        fix = f"create it with `{self.maker.replace('NAME', printable(name.lower()))}`"
        if valid:
            fix = f"use one of {', '.join(map(printable, valid))}, or {fix}"
        return Problem("not_found", message, fix=fix, status=NOT_FOUND, badInput=name, validValues=valid)

    def parse(self, name: str, field: Any) -> Any:
        return imported(f"tinny.config.{self.parser}", "parse")(name, field)

    def _load(self, files: dict[str, list[str]]) -> dict[str, Any]:
        values = cached_each(self.folder, [paths[0] for paths in files.values()], self._read)
        return {name: _clash(paths) if paths[1:] else values[paths[0]] for name, paths in files.items()}

    def _read(self, path: str) -> Any:
        from tinny.config.yamlfile import Field, read_yaml

        try:
            return self.parse(os.path.basename(path).rpartition(".")[0], read_yaml(path) or Field(None, path))
        except Problem as problem:
            return Fault(problem.message, problem.fix, problem.details)


def _clash(paths: list[str]) -> Fault:
    message = f"{paths[0]}: its name differs from that of {os.path.basename(paths[1])} only by case or ending"
    return Fault(message, "rename or remove one of them", {"file": paths[0], "field": ""})
