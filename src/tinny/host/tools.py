"""Where the programs on the host's PATH are installed."""

from __future__ import annotations

import sys

from tinny.base.cache import cached
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.base.cache import Watch


class Tools(Record):
    mounts: tuple[tuple[str, str, str], ...] = ()  # source, target, why
    covers: tuple[tuple[str, bool, str], ...] = ()  # path, whether it is a folder, why
    links: tuple[tuple[str, str], ...] = ()  # path, target
    path: tuple[str, ...] = ()
    distrusted: tuple[str, ...] = ()  # on PATH, but not mounted since a box could have changed them
    variables: tuple[tuple[str, str], ...] = ()  # they tell tools where they are installed
    passed: tuple[str, ...] = ()  # names of the host's variables that are harmless
    home_files: tuple[tuple[str, str], ...] = ()  # path in the box's home, content
    home_path: tuple[str, ...] = ()  # folders of programs in the box's home
    home_variables: tuple[tuple[str, str], ...] = ()  # with `{home}` for the box's home


def look_tools(environ: Mapping[str, str], project: str) -> Tools:
    places, plain = cached("tool-variables", None, _variable_names)
    given = {name: environ[name] for name in places.split() if environ.get(name)}
    passed = tuple(name for name in plain.split() if name in environ)

    def survey(watch: Watch) -> Tools:
        from tinny.host.tool_survey import survey_tools

        return survey_tools(given, project, watch)

    return cached("tools", (given, project, sys.executable), survey).replace(passed=passed)


def _variable_names(watch: Watch) -> tuple[str, str]:
    """Those that decide what is mounted, and those that are passed on."""
    from tinny.config.knowledge import knowledge
    from tinny.host.tool_data import variables_in

    rules = knowledge("tools", watch)
    groups = rules["variables"]
    passed = [name for names in groups.values() for name in names]
    places = {"PATH", "HOME", *variables_in(rules), *passed} - set(groups["plain"])
    return " ".join(sorted(places)), " ".join(passed)
