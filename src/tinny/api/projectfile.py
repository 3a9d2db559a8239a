"""Read a project's file, check it against the host, and weigh it against the one that was last in force."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.digest import digest
from tinny.base.files import read_bytes
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.config.options import PROJECT_FILE, BoxOptions
from tinny.host.links import in_reach, resolve
from tinny.host.trusted import in_force

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.options import MountOption
    from tinny.host.project import Project

MAX_BYTES = 64 << 10


class ProjectFile(Record):
    path: str
    content: bytes | None  # None: there is no such file
    options: BoxOptions
    changed: bool  # it is not what was last in force
    pending: tuple[str, ...]  # what the user has yet to agree to


def file_path(project: Project, config: str | None) -> str:
    return os.path.normpath(config) if config else f"{project.root}/{PROJECT_FILE}"


def look_project_file(project: Project, config: str | None, environ: Mapping[str, str]) -> ProjectFile:
    """`config` is the absolute path that `--config` gave."""
    path = file_path(project, config)
    real = resolve(config, (project.root,)) if config else path
    content = read_bytes(real, MAX_BYTES, follow=False)
    if content is None and config:
        raise Problem("config_missing", f"there is no file {path}", fix="correct --config", status=BAD_INPUT)
    options = parsed(content, path)
    if options.mounts:
        options = options.replace(mounts=_checked_mounts(options.mounts, path, project, environ))
    before = in_force(project.state, path)
    if (before.trusted and before.content == content) if before else content is None:
        return ProjectFile(path, content, options, changed=False, pending=())
    from tinny.plan.asks import asks

    users_own = config is not None and not in_reach(real, (project.root,))
    pending = (
        [] if users_own else [*asks(options), *(lifted(before.content, options, path, project.root) if before else ())]
    )
    return ProjectFile(path, content, options, changed=True, pending=tuple(pending))


def parsed(content: bytes | None, path: str) -> BoxOptions:
    if not content:
        return BoxOptions()

    def parse(_: object) -> BoxOptions:
        from tinny.config.projectfile import parse_project_file

        return parse_project_file(content, path)

    return cached("project-file", (path, digest(content, 32)), parse)


def lifted(earlier: bytes, now: BoxOptions, path: str, root: str) -> list[str]:
    """The limits of the content `earlier` that `now` does not keep."""
    from tinny.config.sources import expand_mount
    from tinny.plan.asks import lifts

    try:
        before = parsed(earlier, path)
        folder = os.path.dirname(path)
        mounts = tuple(mount if mount.target else expand_mount(mount, folder, os.environ) for mount in before.mounts)
    except Problem:
        return ["drop whatever limits the earlier file set, which can no longer be worked out"]
    return lifts(before.replace(mounts=mounts), now, root)


def _checked_mounts(
    mounts: tuple[MountOption, ...], path: str, project: Project, environ: Mapping[str, str]
) -> tuple[MountOption, ...]:
    from tinny.config.sources import expand_mount
    from tinny.config.values import in_file, within
    from tinny.host.mounts import check_mount, check_together

    checked: list[MountOption] = []
    for number, mount in enumerate(mounts, 1):
        try:
            checked += check_mount(expand_mount(mount, os.path.dirname(path), environ), [project])
        except Problem as problem:
            key = "target" if problem.code == "mount_target" else "source"
            raise in_file(path, within(f"mounts[{number}].{key}", problem)) from None
    try:
        check_together(checked, project)
    except Problem as problem:
        raise in_file(path, within("mounts", problem)) from None
    return tuple(dict.fromkeys(checked))
