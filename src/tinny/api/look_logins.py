"""Add the facts about the user's SSH agent and GitHub login, for a workspace that asks for them."""

from __future__ import annotations

from tinny.host.allowed import remembered_hosts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.workspace import Workspace
    from tinny.plan.facts import Facts


def with_logins(facts: Facts, workspace: Workspace, states: tuple[str, ...]) -> Facts:
    if workspace.ssh_agent:
        from tinny.host.ssh_agent import look_ssh_agent

        remotes = (endpoint for each in facts.repositories for _, endpoint, _ in each.remotes)
        reachable = (*remotes, *facts.options.allow, *remembered_hosts(*states))
        facts = facts.replace(ssh_agent=look_ssh_agent(facts.environ, reachable))
    if workspace.github_cli:
        from tinny.host.github import look_github

        facts = facts.replace(github=look_github(facts.environ))
    return facts
