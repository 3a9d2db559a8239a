"""A folder that holds installed packages, in Pi's layout."""

import os

from tinny.base.files import read_text
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.pie.context.jsonfile import package_json
from tinny.pie.packages.origins import Git, Npm


class Store(Record):
    folder: str
    temporary: bool = False  # for `-e`

    def top(self, origin: Npm | Git) -> str:
        """npm's project, or the folder that the clones are below."""
        if not self.temporary:
            return f"{self.folder}/{'npm' if isinstance(origin, Npm) else 'git'}"
        from hashlib import sha256

        kind, name = "npm", ""
        if isinstance(origin, Git):
            kind, name = f"git-{origin.host}", origin.path + (f"@{origin.ref}" if origin.ref else "")
        return f"{self.folder}/tmp/extensions/{kind}/{sha256(f'{kind}-{name}'.encode()).hexdigest()[:8]}"

    def place(self, origin: Npm | Git) -> str:
        if isinstance(origin, Npm):
            return f"{self.top(origin)}/node_modules/{origin.name}"
        return os.path.join(self.top(origin), "" if self.temporary else origin.host, origin.path)

    def holds(self, origin: Npm | Git) -> bool:
        if isinstance(origin, Git):
            return os.path.isdir(self.place(origin))
        version = self.version(origin)
        return version is not None and origin.pin() in (None, version)

    def version(self, origin: Npm | Git) -> str | None:
        """A commit is read without git, which would obey the configuration of a clone that a box can write."""
        place = self.place(origin)
        if isinstance(origin, Npm):
            return version if isinstance(version := package_json(place).get("version"), str) else None
        try:
            head = (read_text(f"{place}/.git/HEAD") or "").strip()
            if head.startswith("ref: refs/"):
                head = (read_text(f"{place}/.git/{head.removeprefix('ref: ')}") or "").strip()
        except Problem:
            return None
        return head[:12] if len(head) in (40, 64) and head.isalnum() else None
