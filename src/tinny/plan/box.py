"""Put the planners' grants together into one `BoxSpec`."""

from __future__ import annotations

from tinny.base.digest import digest, folder_name
from tinny.base.paths import PIE_BIN, is_within, outermost, parents
from tinny.base.problem import BAD_INPUT, Problem
from tinny.config.endpoint import LOCALHOST, Endpoint
from tinny.host.user import SSH_USER
from tinny.plan.gate import gate_grant, java_trust
from tinny.plan.git import git_grant, is_desktop_editor
from tinny.plan.options import USERS_OPTION, fit_mounts, options_grant
from tinny.plan.packages import packages_grant
from tinny.plan.pins import pins_between
from tinny.plan.spec import (
    GATE_PORT,
    HOST_SOCKET,
    WORKSPACE,
    Allowed,
    BoxSpec,
    Cover,
    File,
    Grant,
    Link,
    Mount,
    Seed,
    Variable,
)
from tinny.plan.tools import tools_grant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.options import Publish
    from tinny.plan.facts import Facts

_OWN_CODE = "tinny runs from here"
_HOME_MOUNTS = "/run/tinny/home"
_HERDR_STATE = (".config/herdr", ".local/state/herdr")
_HARMLESS_VARIABLES = frozenset(
    "CI CLICOLOR CLICOLOR_FORCE COLORFGBG COLORTERM EDITOR FORCE_COLOR LANG LANGUAGE LESS NO_COLOR PAGER SHELL "
    "TERM TERM_PROGRAM TERM_PROGRAM_VERSION TZ VISUAL".split()
)


def plan(facts: Facts) -> BoxSpec:
    facts, logins = _with_logins(facts)
    options, project = facts.options, facts.project
    profile, image = facts.profile, None
    if profile:
        from tinny.plan.image import image_of
        from tinny.plan.image_box import with_image, with_musl_needs

        profile = with_musl_needs(profile, [each.definition for each in facts.agents])
        image, grant = image_of(profile), with_image(_user_grant(facts), profile, facts.user.home)
    else:
        grant = _user_grant(facts) + tools_grant(facts)
    grant = _with_the_rest(grant, logins, facts)
    mounts = tuple({mount.target: mount for mount in grant.mounts}.values())  # the last for a target wins

    network = options.network or "allowlist"
    secrets = () if network == "none" else grant.secrets
    keyed = (Allowed(host, f"has {key.name}", fetch_only=key.fetch_only) for key in secrets for host in key.hosts)
    allowed = sorted((*grant.allowed, *keyed), key=lambda rule: rule.fetch_only)  # the first for a host wins
    if network != "none":
        _check_ports(options.publish, (*(entry.endpoint for entry in allowed), *facts.remembered))
    path = Variable(
        "PATH", ":".join(dict.fromkeys((*grant.path, PIE_BIN))), "the image's tools" if image else "the host's tools"
    )
    workspace, home = facts.workspace, _home_on_host(facts)
    herdr_state = _HERDR_STATE if workspace and workspace.definition.attach == "herdr" else ()
    return BoxSpec(
        backend=options.backend or "bubblewrap",
        container_profile=profile.name if profile else "host",
        runtime=options.runtime,
        image=image,
        kept_in_home=(*profile.workspace_state, *herdr_state) if profile else (),
        user=facts.user,
        project=project.root,
        workdir=project.workdir,
        state=project.state,
        home=home,
        repository=project.repository,
        git_write=options.git_write is not False,
        network=network,
        mounts=(Mount(home, facts.user.home, writable=True, why="the box's own home"), *mounts),
        covers=(*grant.covers, *_cover_sockets(facts.sockets, mounts, grant.covers)),
        links=tuple(link for link in grant.links if _has_room(link, mounts)),
        files=grant.files,
        seeds=grant.seeds,
        variables=tuple({each.name: each for each in (path, *java_trust(facts, secrets), *grant.variables)}.values()),
        allowed=() if network == "none" else tuple({a.endpoint: a for a in reversed(allowed)}.values())[::-1],
        secrets=secrets,
        publish=options.publish,
        cpus=options.cpus or (profile.cpus if profile else None),
        memory=options.memory or (profile.memory if profile else None),
        exposed=grant.exposed,
        notices=grant.notices,
        session_copies=grant.session_copies,
        installs=grant.installs,
        logins=grant.logins,
        max_cost=options.max_cost,
        max_tokens=options.max_tokens,
        max_time=options.max_time,
        unmetered=options.unmetered,
        ssh_agent=facts.ssh_agent.socket if facts.ssh_agent else None,
        checkpoint=not options.no_checkpoint,
        draft=options.draft,
        draft_is_unasked=facts.draft_is_unasked,
        unprotected=options.unprotected,
        workspace=workspace.definition.name if workspace else None,
        workspace_state=workspace.state if workspace else None,
        members=workspace.members if workspace else (),
    )


def _with_the_rest(grant: Grant, logins: Grant, facts: Facts) -> Grant:
    """`grant` has the user and the tools. The order matters: later steps win over, or rearrange, earlier ones."""
    grant += packages_grant(facts) + gate_grant(facts) + git_grant(facts) + logins
    grant = grant.replace(variables=tuple(each for each in grant.variables if not is_desktop_editor(each)))
    if facts.agents:
        from tinny.plan.agent import with_agents

        grant = with_agents(grant, facts)
    if facts.identities or (facts.workspace and facts.agents):
        from tinny.plan.agent_profile import with_identities

        grant = with_identities(grant, facts)
    grant = fit_mounts(grant + _project_grant(facts, grant) + options_grant(facts), [p.root for p in facts.projects])
    if draft := facts.options.draft:
        from tinny.plan.draft import on_draft

        for each in facts.projects:
            grant = on_draft(grant, each.root, each.state, draft)
    grant += _guard_own_code(facts, grant.mounts)
    grant += _pin_folders(grant.mounts)
    return _link_into_home(grant, facts.user.home)


def _home_on_host(facts: Facts) -> str:
    project, options = facts.project, facts.options
    if facts.workspace:
        homes = f"{facts.workspace.state}/homes"
    elif project.repository and options.state_scope == "repository":
        homes = f"{facts.homes}/{folder_name(project.repository.common_dir)}"
    else:
        homes = f"{facts.homes}/{folder_name(project.root)}"
    home = f"{homes}/{options.profile or 'default'}"
    if facts.household:
        home += f"+{folder_name(facts.household)}"
    if facts.profile:  # what a box installs there may not run on another root
        home += "@image" if facts.workspace else f"@{folder_name(facts.profile.name)}"
    return home


def _with_logins(facts: Facts) -> tuple[Facts, Grant]:
    """The user's SSH agent and GitHub login, each of which adds to git's settings too."""
    grant = Grant()
    if agent := facts.ssh_agent:
        from tinny.plan.ssh_agent import ssh_agent_grant, with_signing

        facts, grant = with_signing(facts), ssh_agent_grant(agent)
    if facts.github and facts.workspace:
        from tinny.plan.github import credential_config, github_grant

        grant += github_grant(facts.github, facts.workspace)
        facts = facts.replace(git=facts.git.replace(config=facts.git.config + credential_config(facts.github)))
    return facts, grant


def _check_ports(published: tuple[Publish, ...], allowed: tuple[Endpoint, ...]) -> None:
    """The gate listens in the box on its own port, and on that of each service of the host."""
    taken = {endpoint.port for endpoint in allowed if endpoint.host == LOCALHOST}
    if GATE_PORT in taken or any(ports.box_port == GATE_PORT for ports in published):
        raise Problem("port_in_use", f"port {GATE_PORT} is the gate's", fix="use another port", status=BAD_INPUT)
    for port in (ports.box_port for ports in published if ports.box_port in taken):
        message = f"the box's port {port} cannot be published, since localhost:{port} there leads to the host"
        fix = f"use another port, or drop localhost:{port} from --allow or with `tinny allow --remove`"
        raise Problem("port_in_use", message, fix=fix, status=BAD_INPUT)


def _has_room(link: Link, mounts: tuple[Mount, ...]) -> bool:
    """A mount wins over a link. One inside a mount would be made on the host."""
    below = f"{link.path}/"
    return not any(f"{m.target}/".startswith(below) or below.startswith(f"{m.target}/") for m in mounts)


def _user_grant(facts: Facts) -> Grant:
    user = facts.user
    own = {"HOME": user.home, "USER": user.name, "LOGNAME": user.name, "PWD": facts.project.workdir, "TINNY": "1"}
    own["BROWSER"] = f"{PIE_BIN}/tinny-open"
    passed = {n: v for n, v in facts.environ.items() if n in _HARMLESS_VARIABLES or n.startswith("LC_")}
    account = f"{user.name}:x:{user.uid}:{user.gid}::{user.home}:/bin/sh"
    if facts.workspace and user.name != SSH_USER:  # so that an alias need not know the box's container profile
        account += f"\n{SSH_USER}{account.removeprefix(user.name)}"
    return Grant(
        variables=(
            *(Variable(name, value, "terminal and language", True) for name, value in sorted(passed.items())),
            *(Variable(name, value, "the box") for name, value in own.items()),
        ),
        files=(
            File("/etc/passwd", f"root:x:0:0::/root:/bin/sh\n{account}\nnobody:x:65534:65534::/:/bin/false\n"),
            File("/etc/group", f"root:x:0:\n{user.name}:x:{user.gid}:\nnogroup:x:65534:\n"),
            File("/etc/hosts", "127.0.0.1 localhost tinny\n::1 localhost\n"),
            File("/etc/hostname", "tinny\n"),
        ),
    )


def _project_grant(facts: Facts, so_far: Grant) -> Grant:
    if facts.workspace:
        from tinny.plan.workspace import workspace_grant

        return workspace_grant(facts, facts.workspace, so_far)
    root = facts.project.root
    return Grant(
        mounts=(Mount(root, root, writable=True, why="the project"),),
        links=(Link(WORKSPACE, root),),
    )


def _guard_own_code(facts: Facts, mounts: tuple[Mount, ...]) -> Grant:
    """A box that could change tinny would be out at the next command."""
    guards = [
        Mount(folder, mount.target + folder.removeprefix(mount.source), why=_OWN_CODE)
        for folder in facts.own_code
        for mount in mounts
        if mount.writable and is_within(folder, mount.source)
    ]
    notices = tuple(f"{guard.source} is read-only in the box, since tinny itself runs from there" for guard in guards)
    return Grant(mounts=tuple(guards), notices=notices)


def _pin_folders(mounts: tuple[Mount, ...]) -> Grant:
    """Keep in place the folders between a read-only mount and each writable one around it."""
    by_target = {mount.target: mount for mount in mounts}
    pins = []
    for mount in by_target.values():
        if mount.why in (USERS_OPTION, _OWN_CODE) and not mount.writable:
            inner = mount
            for outer in (by_target[folder] for folder in parents(mount.target) if folder in by_target):
                pins += pins_between(outer, inner.target, checked=True)
                inner = outer
    return Grant(mounts=tuple(pins))


def _link_into_home(grant: Grant, home: str) -> Grant:
    """Mount elsewhere, and link, what belongs in the box's home.

    A box can leave links in its home, and a mount point would be created through them, on the host.
    """
    inside = {mount.target for mount in grant.mounts if is_within(mount.target, home)}
    tops = sorted(outermost(inside))

    def moved(path: str) -> str:
        top = next((top for top in tops if is_within(path, top)), None)
        return path if top is None else f"{_HOME_MOUNTS}/{digest(top, 4)}{path.removeprefix(top.rpartition('/')[0])}"

    return grant.replace(
        mounts=tuple(mount.replace(target=moved(mount.target)) if inside else mount for mount in grant.mounts),
        covers=tuple(cover.replace(path=moved(cover.path)) if inside else cover for cover in grant.covers),
        seeds=(*(Seed(top.removeprefix(f"{home}/"), "link", moved(top)) for top in tops), *grant.seeds),
    )


def _cover_sockets(sockets: tuple[str, ...], mounts: tuple[Mount, ...], covers: tuple[Cover, ...]) -> list[Cover]:
    """Even a read-only mount lets a box connect to a socket in it."""
    paths = {m.target + path.removeprefix(m.source) for path in sockets for m in mounts if is_within(path, m.source)}
    return [Cover(p, False, HOST_SOCKET) for p in sorted(paths) if not any(is_within(p, c.path) for c in covers)]
