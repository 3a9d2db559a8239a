"""Lay the command line over the variables, and those over the project's file."""

from __future__ import annotations

import os

from tinny.api.projectfile import ProjectFile, lifted, look_project_file
from tinny.base.digest import folder_name
from tinny.base.problem import UNCONFIRMED, Problem
from tinny.base.text import printable
from tinny.config.options import PROJECT_FILE, BoxOptions
from tinny.config.values import bad_value, read_choice, read_name, refuse_conflicts, within
from tinny.host.trusted import in_force, put_in_force

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from tinny.config.options import MountOption
    from tinny.host.project import Project


def settle(
    project: Project, given: BoxOptions, environ: Mapping[str, str], outer_roots: list[str], *, preview: bool
) -> BoxOptions:
    given = given.replace(
        mounts=_checked_mounts(given.mounts, [project]),
        profile=given.profile or _variable(environ, "AGENT_SANDBOX_PROFILE", read_name),
    )
    file = look_project_file(project, given.config, environ)
    if file.pending:
        problem = trust_required(file, named=given.config is not None)
        if not preview:
            raise problem
        below = BoxOptions(notices=(f"{problem.message}\n  this is the box without it; {problem.fix}",))
    else:
        below = file.options
        if file.changed and not preview:
            put_in_force(project.state, file.path, file.content)
    options = _with_git_write(refuse_conflicts(lay_over(given, below)), environ)
    _check_whole(options, [project] if given.mounts else [], environ)
    outer = (notice for root in outer_roots for notice in _outer_limits(root, project, options))
    return options.replace(notices=(*options.notices, *outer))


def settle_over(
    given: BoxOptions, workspace: BoxOptions, projects: list[Project], environ: Mapping[str, str]
) -> BoxOptions:
    """For a named workspace, whose options take the place of a project's file."""
    options = refuse_conflicts(lay_over(given.replace(mounts=_checked_mounts(given.mounts, projects)), workspace))
    _check_whole(options, projects, environ)
    return options


def _check_whole(options: BoxOptions, projects: list[Project], environ: Mapping[str, str]) -> None:
    for project in projects if options.mounts else ():
        from tinny.host.mounts import check_together

        check_together(options.mounts, project)
    for name, _ in options.secrets:
        if not environ.get(name):
            raise bad_value(f"the secret {name} is not set", f"export {name} before running tinny")


def describe(file: ProjectFile) -> str:
    what = "is gone; without it the box could" if file.content is None else "is not trusted; it asks to let the box"
    return "\n    ".join([f"{printable(file.path)} {what}", *map(printable, file.pending)])


def trust_required(file: ProjectFile, *, named: bool) -> Problem:
    import shlex

    command = shlex.join(["tinny", "trust", *(["--config", file.path] if named else [])])
    fix = f"{'restore the file, or' if file.content is None else 'read the file, then'} run `{command}`"
    return Problem("trust_required", describe(file), fix=fix, status=UNCONFIRMED, file=file.path, asks=file.pending)


def lay_over(given: BoxOptions, below: BoxOptions) -> BoxOptions:
    """`given` wins for single values and adds to lists, where it takes the place of an entry that it contradicts."""
    offline = given.network == "none"
    variables, targets = dict(given.env), {mount.target for mount in given.mounts}
    ports = {publish.host_port for publish in given.publish}
    below = below.replace(
        allow=() if offline else below.allow,
        secrets=() if offline else tuple(secret for secret in below.secrets if secret[0] not in variables),
        env=tuple(variable for variable in below.env if variable[0] not in dict(given.secrets)),
        mounts=tuple(mount for mount in below.mounts if mount.target not in targets),
        publish=tuple(publish for publish in below.publish if publish.host_port not in ports),
    )
    fields = below.as_dict()
    for name, value in given.as_dict().items():
        if value is not None:
            fields[name] = fields[name] + value if isinstance(value, tuple) else value
    return BoxOptions(**fields)


def _checked_mounts(mounts: tuple[MountOption, ...], projects: list[Project]) -> tuple[MountOption, ...]:
    if not mounts:
        return ()
    from tinny.host.mounts import check_mount

    try:
        return tuple(dict.fromkeys(one for mount in mounts for one in check_mount(mount, projects)))
    except Problem as problem:
        raise within("--mount", problem) from None


def _variable(environ: Mapping[str, str], name: str, read: Callable[[object], str]) -> str | None:
    try:
        return read(environ[name]) if environ.get(name) else None
    except Problem as problem:
        raise within(name, problem) from None


def _with_git_write(options: BoxOptions, environ: Mapping[str, str]) -> BoxOptions:
    """It is on unless the file or the variable turns it off."""
    variable = _variable(environ, "AGENT_SANDBOX_GIT_WRITE", lambda value: read_choice(value, "1", "0"))
    return options.replace(git_write=False) if variable == "0" else options


def _outer_limits(root: str, project: Project, options: BoxOptions) -> list[str]:
    path = f"{root}/{PROJECT_FILE}"
    outer = in_force(f"{os.path.dirname(project.state)}/{folder_name(root)}", path)
    if outer and lifted(outer.content, options, path, root):
        return [f"the limits in {printable(path)} do not hold here, since {printable(project.root)} is its own project"]
    return []
