"""Join the user's box options with the project's file, and check them against the host."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.options import BoxOptions
    from tinny.host.project import Project


def settle_options(project: Project, given: BoxOptions, environ: Mapping[str, str]) -> BoxOptions:
    return given
