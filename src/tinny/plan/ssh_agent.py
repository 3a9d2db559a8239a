"""What `host.sshAgent` adds: the socket's name, known hosts, and git's settings for signing."""

from __future__ import annotations

from tinny.plan.gate import KNOWN_HOSTS
from tinny.plan.spec import SSH_AGENT_SOCKET, Grant, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import Repository
    from tinny.host.project import Project
    from tinny.host.ssh_agent import SshAgent
    from tinny.plan.facts import Facts

_UNSIGNED = "[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n\tforceSignAnnotated = false\n"
_NO_AGENT = (
    "host.sshAgent is set, but no SSH agent answers at SSH_AUTH_SOCK (one in a folder that a box can write is not "
    'used); run `eval "$(ssh-agent)"; ssh-add`, and open the workspace from that shell'
)


def ssh_agent_grant(agent: SshAgent) -> Grant:
    return Grant(
        variables=(Variable("SSH_AUTH_SOCK", SSH_AGENT_SOCKET, "host.sshAgent"),),
        seeds=(Seed(KNOWN_HOSTS, "write", agent.known_hosts),),
        exposed=("the use of every key in your SSH agent, though not the keys themselves",),
        notices=() if agent.socket else (_NO_AGENT,),
    )


def with_signing(facts: Facts) -> Facts:
    """Git signs in the box where it does on the host, with the same key."""
    assert facts.workspace
    otherwise = _UNSIGNED if facts.git.signing else ""

    def signing(repository: Repository) -> Repository:
        settings = repository.settings
        return repository.replace(
            settings=settings.replace(config=settings.config + (settings.signing or otherwise)),
            submodules=tuple(map(signing, repository.submodules)),
        )

    def within(project: Project) -> Project:
        return project.replace(repository=project.repository and signing(project.repository))

    members = tuple(each.replace(project=within(each.project)) for each in facts.workspace.members)
    return facts.replace(
        git=facts.git.replace(config=facts.git.config + facts.git.signing),
        project=within(facts.project),
        workspace=facts.workspace.replace(members=members),
    )
