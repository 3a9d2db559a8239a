"""Everything that a plan is made from."""

from __future__ import annotations

from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.container_profile import ContainerProfile
    from tinny.config.endpoint import Endpoint
    from tinny.config.options import BoxOptions
    from tinny.host.agent import AgentFacts
    from tinny.host.agent_profile import Identity
    from tinny.host.git import GitSettings, Repository
    from tinny.host.github import GitHub
    from tinny.host.packages import Packages
    from tinny.host.project import Project
    from tinny.host.ssh_agent import SshAgent
    from tinny.host.tools import Tools
    from tinny.host.user import User
    from tinny.host.workspace import WorkspaceFacts


class Facts(Record):
    options: BoxOptions  # the user's and the trusted project file's, checked against the host
    environ: Mapping[str, str]
    user: User
    project: Project  # in a named workspace, the first
    homes: str  # the folder on the host that holds the homes of boxes
    tools: Tools
    packages: Packages
    git: GitSettings
    agents: tuple[AgentFacts, ...]
    sockets: tuple[str, ...]
    own_code: tuple[str, ...]  # folders from which tinny itself runs
    remembered: tuple[Endpoint, ...] = ()  # from `tinny allow`; looked up only if a port is published
    workspace: WorkspaceFacts | None = None
    profile: ContainerProfile | None = None  # None for `host`; with one, `tools` is empty
    identities: tuple[Identity, ...] = ()
    ssh_agent: SshAgent | None = None  # these two only if a workspace asks for them
    github: GitHub | None = None
    household: str | None = None  # those with whom alone it shares its home
    has_accounts: bool = False  # whose caps can change while the box runs
    draft_is_unasked: bool = False  # `options.draft` is not the user's, but one that the back end needs

    @property
    def projects(self) -> tuple[Project, ...]:
        return tuple(member.project for member in self.workspace.members) if self.workspace else (self.project,)

    @property
    def repositories(self) -> list[Repository]:
        """Those of the projects, and their submodules."""
        tops = (project.repository for project in self.projects if project.repository)
        return [each for top in tops for each in (top, *top.submodules)]
