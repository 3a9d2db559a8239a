"""Where the programs on the host's PATH are installed."""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Tools(Record):
    pass


def look_tools(environ: Mapping[str, str], project: str) -> Tools:
    return Tools()
