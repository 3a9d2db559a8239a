"""What residents need kept, whether they are on or off. It reads the manifests that `dock` writes."""

from __future__ import annotations

import json

from tinny.base.field_types import well_typed
from tinny.base.files import list_folder
from tinny.base.paths import is_within, state_path
from tinny.base.record import Record


class Claim(Record):
    name: str
    folder: str | None = None  # None if its manifest cannot be read
    workspace: str | None = None

    def is_in(self, root: str) -> bool:
        return self.folder is None or is_within(self.folder, root)


def resident_claims() -> list[Claim]:
    claims = []
    for name in list_folder(state_path("dock-1")):
        try:
            with open(state_path("dock-1", name, "manifest.json"), "rb") as file:
                stored = json.load(file)
            claims.append(well_typed(Claim(name, stored["cwd"], stored["workspace"])))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            claims.append(Claim(name))
    return claims
