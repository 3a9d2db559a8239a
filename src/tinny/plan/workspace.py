"""What a named workspace adds: all its projects, its keys, and links from the box's home to its mounts."""

from __future__ import annotations

from tinny.base.paths import is_within
from tinny.plan.spec import WORKSPACE, Grant, Link, Mount, Seed, Variable, outermost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.workspace import WorkspaceFacts
    from tinny.plan.facts import Facts


def workspace_grant(facts: Facts, workspace: WorkspaceFacts, so_far: Grant) -> Grant:
    definition = workspace.definition
    grant = Grant(
        mounts=tuple(
            Mount(each.root, each.root, writable=True, why="a project") for each in outermost(workspace.members)
        ),
        links=tuple(Link(f"{WORKSPACE}/{member.name}", member.project.root) for member in workspace.members),
        seeds=_home_links(facts),
    )
    if definition.sshd:  # the home may be a VM's shared folder, which takes no socket
        grant += Grant(variables=(Variable("HERDR_SOCKET_PATH", "/tmp/herdr.sock", "a herdr server in the box"),))
    if workspace.keys:
        from tinny.plan.agent_keys import plain_keys_grant

        grant += plain_keys_grant(facts, workspace.keys, {variable.name for variable in so_far.variables})
    return grant


def _home_links(facts: Facts) -> tuple[Seed, ...]:
    """A target such as /home/dev/x is meant for `~/x`, whatever the box's user is called."""
    places = {}
    for mount in facts.options.mounts:
        top, _, rest = mount.target[1:].partition("/")
        path = rest if top == "root" else rest.partition("/")[2] if top == "home" else ""
        if path and mount.source != mount.target and not is_within(mount.target, facts.user.home):
            places[path] = mount.target
    tops = (path for path in places if not any(path.startswith(f"{other}/") for other in places))
    return tuple(Seed(path, "link", places[path]) for path in tops)
