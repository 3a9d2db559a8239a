"""What a box gets of agent profiles and shared logins."""

from __future__ import annotations

from tinny.base.paths import is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.plan.spec import Grant, LoginStore, Mount, Seed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.agent_profile import Identity
    from tinny.plan.facts import Facts

_TO_THE_HOSTS_FILES = ("link", "copy", "tidy")


def with_identities(grant: Grant, facts: Facts) -> Grant:
    home = facts.user.home
    for identity in facts.identities:
        for path, source in identity.folders:
            grant = _without(grant, facts, path)
            grant += Grant(mounts=(Mount(source, f"{home}/{path}", True, f"the agent profile {identity.profile}"),))
        store = LoginStore(
            identity.state,
            identity.agent.logins,
            identity.files,
            identity.is_hosts,
            identity.conversations,
            identity.lock,
        )
        grant += Grant(logins=(store,), exposed=_exposed(identity, facts), notices=identity.notices)
    if facts.workspace is None:
        return grant
    # The link to a profile that the workspace no longer has.
    paths = dict.fromkeys(path for found in facts.agents if not found.isolated for path in found.definition.dot_dirs)
    return Grant(seeds=tuple(Seed(path, "tidy") for path in paths)) + grant


def _without(grant: Grant, facts: Facts, path: str) -> Grant:
    """Nothing else is mounted in a profile's folder, where a box may have left a link for the mount point."""
    top = f"{facts.user.home}/{path}"
    for project in facts.projects:
        if is_within(project.root, top) or is_within(top, project.root):
            message = f"the project {project.root} overlaps {top}, where an agent profile goes"
            raise Problem("agent_profile_conflict", message, fix="leave out one of them", status=BAD_INPUT)
    return grant.replace(
        mounts=tuple(mount for mount in grant.mounts if not is_within(mount.target, top)),
        covers=tuple(cover for cover in grant.covers if not is_within(cover.path, top)),
        seeds=tuple(s for s in grant.seeds if not (s.action in _TO_THE_HOSTS_FILES and is_within(s.path, path))),
        exposed=tuple(line for line in grant.exposed if not line.startswith(f"{top}/")),
    )


def _exposed(identity: Identity, facts: Facts) -> tuple[str, ...]:
    name = identity.agent.name
    if identity.folders:
        what = f"the login, settings and conversations of the agent profile {identity.profile}"
        return tuple(f"{source}: {what}" for _, source in identity.folders)
    if identity.is_hosts:
        return tuple(f"the login to {name} in {file}, less its refresh token" for _, file in identity.files)
    scope = f" with --profile {facts.options.profile}" if facts.options.profile else ""
    return (f"the login to {name} that all projects{scope} share, less its refresh token",)
