"""Those of the host's Python libraries that pie can use in a box with the host's Python, and no others."""

from __future__ import annotations

import os
import sys

from tinny.base.cache import cached
from tinny.base.digest import folder_name
from tinny.base.files import list_folder
from tinny.base.paths import PIE_WANTS, installed_libraries, state_path
from tinny.host.pi import AGENT_FOLDER, PiFacts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.base.record import Record
    from tinny.host.project import Project


def look_libraries(project: Project, pi: Record, *, shared: bool) -> tuple[tuple[str, str, str], ...]:
    """Names, paths and uses. The SDK takes some sixty mounts, so a box that starts for one run needs a reason."""
    found = [(name, path, "pie's pictures") for name, path in installed_libraries(PIE_WANTS).items()]
    if shared or _has_servers(project, pi):
        folders = [top for top in sys.path if top.startswith("/") and top.endswith("-packages")]
        parts = cached("mcp-sdk", folders, lambda watch: _parts("mcp", folders, watch))
        found += [(name, path, "pie's MCP SDK") for name, path in parts]
    return tuple(found)


def _has_servers(project: Project, pi: Record) -> bool:
    """In the user's file, the project's, or one that was made in a box. A box can write those two: neither is read."""
    folders = [f"{project.workdir}/.pi"]
    for owner in (project.root, *([project.repository.common_dir] if project.repository else [])):
        homes = state_path("homes", folder_name(owner))
        folders += [f"{homes}/{name}/{AGENT_FOLDER}" for name in list_folder(homes)]
    is_users = isinstance(pi, PiFacts) and bool(dict(pi.files).get("mcp.json"))
    return is_users or any(os.path.lexists(f"{folder}/mcp.json") for folder in folders)


def _parts(first: str, folders: list[str], watch: Watch) -> tuple[tuple[str, str], ...]:
    """The names and real paths of what a distribution, and all that it requires, have put into these folders."""
    import re
    from importlib.metadata import distributions

    path, parts = list(map(watch, folders)), dict[str, str]()
    wanted = [(first, "")]  # each with one of its extras, or none
    for name, extra in wanted:
        if not (found := next(iter(distributions(name=name, path=path)), None)):
            continue  # as for one that only another platform needs
        listed = (found.read_text("top_level.txt") or "").split()  # a system's packages may list no files
        for top in {file.parts[0] for file in found.files or ()} | {*listed, *(f"{top}.py" for top in listed)}:
            if top not in ("..", "/", "__pycache__") and os.path.exists(place := str(found.locate_file(top))):
                parts.setdefault(top, os.path.realpath(place))
        for requirement in found.requires or ():
            named = re.match(r"([\w.-]+)\s*(?:\[(.*?)\])?", requirement)
            if named and extra in (re.findall(r"extra\s*==\s*['\"](.*?)['\"]", requirement) or [""]):
                needs = [(named[1], each.strip()) for each in ("", *(named[2] or "").split(","))]
                wanted += [need for need in dict.fromkeys(needs) if need not in wanted]
    return tuple(sorted(parts.items()))
