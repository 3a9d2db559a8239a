"""Join the user's box options with the project's file, and check them against the host."""

from __future__ import annotations

import os

from tinny.base.digest import folder_name
from tinny.base.paths import parents
from tinny.config.options import PROJECT_FILE, BoxOptions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.host.project import Project

_VARIABLES = ("AGENT_SANDBOX_PROFILE", "AGENT_SANDBOX_GIT_WRITE")


def settle_options(
    project: Project, given: BoxOptions, environ: Mapping[str, str], *, preview: bool = False
) -> BoxOptions:
    """With `preview` nothing is recorded, and a file that is not trusted is left out and described in a notice."""
    # A box can make a repository below a project, and with it a project that the outer file does not govern.
    projects = os.path.dirname(project.state)
    governed = [
        root for root in (project.root, *parents(project.root)) if _has(f"{projects}/{folder_name(root)}/trust")
    ]
    has_file = governed or _has(f"{project.root}/{PROJECT_FILE}")
    if given == BoxOptions() and not has_file and not any(map(environ.get, _VARIABLES)):
        return given
    from tinny.api.settle import settle

    return settle(project, given, environ, [root for root in governed if root != project.root], preview=preview)


def _has(path: str) -> bool:
    return os.access(path, os.F_OK, follow_symlinks=False)
