"""How the package managers of the host are set up."""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Packages(Record):
    pass


def look_packages(environ: Mapping[str, str]) -> Packages:
    return Packages()
