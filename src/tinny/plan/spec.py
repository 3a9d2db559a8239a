"""What a box gets, as frozen values. A back end carries a `BoxSpec` out and decides nothing."""

from __future__ import annotations

from tinny.base import paths
from tinny.base.paths import WORKSPACE as WORKSPACE
from tinny.base.paths import parents
from tinny.base.record import Record
from tinny.host.project import Member, Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.agent import Login
    from tinny.config.endpoint import Endpoint
    from tinny.config.options import Publish
    from tinny.host.git import Repository
    from tinny.host.installs import Install
    from tinny.host.user import User
    from tinny.plan.image import Image

# Fixed places inside every box.
GUEST_PYTHON = "/run/tinny/guest"  # not called python, so that `pkill python` spares tinny's own processes
GUEST_LIBRARY = "/run/tinny/lib"
HOST_SOCKET = "a host socket"  # why a path is covered
CA_FOLDER = "/run/tinny/ca"
CA_BUNDLE = f"{CA_FOLDER}/bundle.pem"  # the host's CAs and the gate's
JAVA_STORE = f"{CA_FOLDER}/bundle.jks"  # the same, as Java reads them
SSH_AGENT_SOCKET = "/tmp/.tinny-ssh-agent"
GATE_PORT = 47128
MODELS, CODE, AGENT = "models", "code", "agent"
ON_IMAGE = "TINNY_IMAGE"  # with this variable, `tinny.guest.image` adds the image's own to a command's


def guest_command(module: str, *arguments: str) -> tuple[str, ...]:
    """The command that runs `main()` of a module of `tinny.guest` in a box."""
    code = f"import sys;sys.path.append('{GUEST_LIBRARY}');from tinny.guest.{module} import main;main()"
    return (GUEST_PYTHON, "-ISBc", code, *arguments)


class Mount(Record):
    source: str  # a real path on the host
    target: str
    writable: bool = False
    why: str = ""
    checked: bool = False  # another box could swap it for a link during the start, so the back end must look
    # Read-only folders, topmost first, over which `source` lies as an overlay. `SOURCE.work` is the kernel's scratch.
    layers: tuple[str, ...] = ()
    steady: bool = False  # read-only tools, which a back end may cache while the box runs
    spare: bool = False  # nobody asked for it, so a back end that copies may leave it empty if it is large


class Cover(Record):
    """A path that exists below a mount, hidden behind an empty one."""

    path: str
    is_folder: bool
    why: str = ""


class Link(Record):
    """A symbolic link in the box's read-only root."""

    path: str
    target: str


class File(Record):
    """A read-only file under the box's /etc, over an image's own. Keep what differs by project in a `Seed`."""

    path: str
    content: str


class Seed(Record):
    """A change to the box's home before each start. It is made from inside, where no link leads to the host."""

    path: str  # relative to the box's home
    action: str  # see tinny.guest.seed
    content: str = ""


class Variable(Record):
    name: str
    value: str
    why: str = ""
    per_session: bool = False  # each session of a shared box brings its own


class Allowed(Record):
    endpoint: Endpoint
    why: str = ""
    serves: str = ""  # MODELS, CODE, or whatever the AGENT needs, if that is known
    fetch_only: bool = False  # nothing may be uploaded, unless another rule covers the host too


class Secret(Record):
    """The gate puts the real value in the placeholder's stead, in requests to `hosts` only."""

    name: str
    placeholder: str
    source: tuple[str, ...]  # where `tinny.host.keys.reveal` finds the value, which is never part of a spec
    hosts: tuple[Endpoint, ...]
    model: bool = False  # a model host accepts no other credential from the box
    login_only: bool = False  # only in `Authorization`: the host could store, and show again, what comes elsewhere
    path: str = ""  # only in a path that starts with this, which ends in the placeholder
    fetch_only: bool = False  # as in `Allowed`, for its hosts


class SessionCopy(Record):
    """Pi's sessions for one working folder. The box mounts a copy, which the keeper keeps in step with the host's."""

    host: str
    copy: str
    cwd: str


class LoginStore(Record):
    """Where one agent's logins are kept between boxes. See `tinny.work.logins` and `tinny.gate.renewal`."""

    folder: str  # in tinny's state
    logins: tuple[Login, ...]
    files: tuple[tuple[str, str], ...]  # a path from the box's home, and the file that it is kept in step with
    is_hosts: bool  # those files are the host's agent's own
    conversations: tuple[tuple[str, str], ...]  # a path from the box's home, and the host's folder
    use_lock: str | None


class Grant(Record):
    """One planner's share of a box."""

    mounts: tuple[Mount, ...] = ()
    covers: tuple[Cover, ...] = ()
    links: tuple[Link, ...] = ()
    files: tuple[File, ...] = ()
    seeds: tuple[Seed, ...] = ()
    variables: tuple[Variable, ...] = ()  # the last of a name wins
    path: tuple[str, ...] = ()  # folders for PATH
    allowed: tuple[Allowed, ...] = ()
    secrets: tuple[Secret, ...] = ()  # their hosts are allowed too
    session_copies: tuple[SessionCopy, ...] = ()
    installs: tuple[Install, ...] = ()
    logins: tuple[LoginStore, ...] = ()
    exposed: tuple[str, ...] = ()  # private things that do enter the box, for `tinny explain`
    notices: tuple[str, ...] = ()  # said before the box starts

    def __add__(self, other: Grant) -> Grant:
        return Grant(**{name: vars(self)[name] + vars(other)[name] for name in Grant._fields})


class BoxSpec(Record):
    backend: str
    container_profile: str
    user: User
    project: str
    workdir: str
    state: str  # the project's folder in tinny's state
    home: str  # the folder on the host that is the box's home
    repository: Repository | None
    git_write: bool
    network: str  # allowlist, open or none
    mounts: tuple[Mount, ...]
    covers: tuple[Cover, ...]
    links: tuple[Link, ...]
    files: tuple[File, ...]
    seeds: tuple[Seed, ...]
    variables: tuple[Variable, ...]
    allowed: tuple[Allowed, ...]
    secrets: tuple[Secret, ...]
    publish: tuple[Publish, ...]
    cpus: float | None  # these two are limits that the user set. Without them, a back end sizes a VM itself
    memory: int | None
    exposed: tuple[str, ...]
    notices: tuple[str, ...]
    session_copies: tuple[SessionCopy, ...] = ()
    installs: tuple[Install, ...] = ()  # tinny's own installs of agents, held while the box runs
    logins: tuple[LoginStore, ...] = ()
    runtime: str | None = None  # what an engine runs the container with, such as runsc
    image: Image | None = None  # the read-only root, or None for `host`. The guest is started with the image's ENV
    kept_in_home: tuple[str, ...] = ()  # paths from the home that a new image leaves as they are
    max_cost: float | None = None  # in a shared box, these three are one session's
    max_tokens: int | None = None
    max_time: float | None = None
    unmetered: tuple[Endpoint, ...] = ()
    ssh_agent: str | None = None  # its socket on the host, which is never mounted; empty if none answers yet
    checkpoint: bool = True
    draft: str | None = None  # each of its projects has one of this name
    draft_is_unasked: bool = False  # the back end needs it, so it goes with the box if it has no work
    unprotected: tuple[str, ...] = ()  # writable even if no checkpoint can hold them
    # These three are a named workspace's. `project`, `workdir`, `state` and `repository` are then its first member's.
    workspace: str | None = None
    workspace_state: str | None = None
    members: tuple[Member, ...] = ()

    @property
    def projects(self) -> list[Project]:
        """Those that are mounted."""
        return outermost(self.members) or [Project(self.project, self.workdir, self.repository, self.state)]

    @property
    def states(self) -> list[str]:
        """Its folders in tinny's state. Each may have allowed hosts, and the first has the audit log."""
        return [*filter(None, [self.workspace_state]), *(project.state for project in self.checkpointed)]

    @property
    def checkpointed(self) -> list[Project]:
        """The projects as commands such as `tinny undo` and `tinny allow` know them."""
        return list({member.whole.root: member.whole for member in self.members}.values()) or self.projects


def mount_points(mounts: list[Mount], targets: list[str]) -> list[str]:
    """Where on the host those of `targets` are that lie in a writable mount."""
    writable = {mount.target: mount.source for mount in mounts if mount.writable}
    return [
        writable[outer] + target.removeprefix(outer)
        for target in targets
        for outer in (target, *parents(target))
        if outer in writable
    ]


def outermost(members: tuple[Member, ...]) -> list[Project]:
    """One that lies in another comes with it. A box could swap its folder for a link, so it is never mounted."""
    projects = {member.project.root: member.project for member in members}
    return [projects[root] for root in paths.outermost(projects)]
