"""The host's own tools, read-only."""

from __future__ import annotations

from tinny.base.paths import FIRST_BIN, is_within
from tinny.plan.spec import Cover, Grant, Link, Mount, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.facts import Facts


def tools_grant(facts: Facts) -> Grant:
    tools, home = facts.tools, facts.user.home
    # What the user gives is seen as it is, and no mount point is ever made in it.
    roots = (project.root for project in facts.projects)
    given = tuple(f"{path}/" for path in (*roots, home, *(m.target for m in facts.options.mounts)))

    def free(path: str) -> bool:
        return not f"{path}/".startswith(given)

    own = [(name, value.format(home=home)) for name, value in tools.home_variables]
    passed = [(name, facts.environ[name]) for name in tools.passed]
    return Grant(
        mounts=tuple(Mount(path, target, why=why, steady=True) for path, target, why in tools.mounts if free(target)),
        covers=tuple(Cover(*cover) for cover in tools.covers if free(cover[0])),
        links=tuple(Link(*link) for link in tools.links if free(link[0])),
        seeds=tuple(Seed(path, "write", content) for path, content in tools.home_files),
        variables=(
            *(Variable(name, value, "installs go to the box's home") for name, value in own),
            *(Variable(name, value, "where a tool is installed") for name, value in tools.variables),
            *(Variable(name, value, "a setting of a tool") for name, value in passed if not _has_login(value)),
        ),
        path=(FIRST_BIN, *_path(facts)),
        notices=tuple(
            f"{folder} is on PATH but not in the box, since another box could have changed it; --mount gives it"
            for folder in tools.distrusted
            if free(folder)
        ),
    )


def _has_login(value: str) -> bool:
    return "@" in value.partition("://")[2]


def _path(facts: Facts) -> tuple[str, ...]:
    """What the box installs wins over the host's tools, but not over the project's or an active environment's."""
    path, first = facts.tools.path, 0
    active = [
        *(project.root for project in facts.projects),
        *filter(None, map(facts.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))),
    ]
    for place, folder in enumerate(path, 1):
        if folder in ("/usr/bin", "/bin"):
            break
        if not folder.startswith("/") or any(is_within(folder, top) for top in active):
            first = place
    return (*path[:first], *(f"{facts.user.home}/{folder}" for folder in facts.tools.home_path), *path[first:])
