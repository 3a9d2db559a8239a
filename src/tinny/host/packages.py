"""How the package managers of the host are set up."""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.endpoint import Endpoint


class Index(Record):
    """A place that a package manager fetches from."""

    tool: str
    url: str  # with no credential
    endpoint: Endpoint
    why: str
    protocol: str = ""  # how to learn its download hosts; see tinny.host.registry_probe


class Packages(Record):
    indexes: tuple[Index, ...] = ()
    mirrored: tuple[str, ...] = ()  # tools that do not use their default registry


def look_packages(environ: Mapping[str, str]) -> Packages:
    return Packages()
