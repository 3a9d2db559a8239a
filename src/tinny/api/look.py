"""Gather the facts that a plan is made from."""

from __future__ import annotations

import os
import sys

from tinny.api.look_image import is_chosen_for_agent, look_profile
from tinny.api.policy import settle_options
from tinny.backends.choice import carries_files, default_backend
from tinny.base.paths import package_path, state_path
from tinny.host.allowed import remembered_hosts
from tinny.host.git import look_git_settings
from tinny.host.packages import look_packages
from tinny.host.project import find_project
from tinny.host.sockets import bound_sockets
from tinny.host.tools import Tools, look_tools
from tinny.host.user import look_user, refuse_if_anothers
from tinny.plan.facts import Facts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.options import BoxOptions
    from tinny.host.agent import AgentFacts
    from tinny.host.agent_profile import Identity


def look(
    folder: str,
    given: BoxOptions,
    agent: str | None = None,
    *,
    workspace: str | None = None,
    preview: bool = False,
    acp: bool = False,
    resident: str | None = None,
) -> Facts:
    """A `workspace` has the same facts from every `folder`."""
    environ, named = dict(os.environ), None
    if workspace is None:
        projects = [find_project(folder)]
        options = settle_options(projects[0], given, environ, preview=preview)
    else:
        from tinny.api.look_workspace import look_workspace

        named, options = look_workspace(workspace, given, environ, preview=preview)
        projects = [member.project for member in named.members]
    project = projects[0]
    for path in (*(each.root for each in projects), *(mount.source for mount in options.mounts if mount.writable)):
        refuse_if_anothers(path)
    options = options.replace(backend=(backend := options.backend or default_backend()))
    if draft_is_unasked := not options.draft and carries_files(backend):
        from tinny.api.look_draft import new_draft_name, resident_draft_name, workspace_draft_name

        if named:
            draft = workspace_draft_name(named, backend)
        elif resident:  # unlike a run's, it lasts from box to box
            draft, draft_is_unasked = resident_draft_name(project.state, resident), False
        else:
            draft = new_draft_name(agent or "run")
        options = options.replace(draft=draft)
    user, on = look_user(), None
    if profile := look_profile(options.container_profile, backend, agent, environ):
        from tinny.host.image import OnImage
        from tinny.plan.image import image_of
        from tinny.plan.image_box import image_user

        on = OnImage(backend, profile.name, profile.base_image, image_of(profile).key, is_chosen_for_agent(profile))
        user = image_user(user, profile, [each.root for each in projects])
    tools = Tools() if profile else look_tools(environ, project.root)
    agents: tuple[AgentFacts, ...] = ()
    adapter = None
    if acp and agent:
        from tinny.host.agent import acp_adapter

        adapter = acp_adapter(agent)
    if named and (agent or named.definition.tools):
        from tinny.host.agent import look_workspace_agents

        agents, notices = look_workspace_agents(named.definition, agent, tuple(projects), environ, tools.path, on)
        options = options.replace(notices=(*options.notices, *notices))
    elif agent:
        from tinny.host.agent import look_agent

        agents = (look_agent(agent, project, environ, tools.path, on),)
    if adapter and adapter.name not in (found.name for found in agents):
        from tinny.host.agent import look_adapter

        agents += (look_adapter(adapter, agents[0], environ, tools.path, on),)
    states = (*([named.state] if named else []), *(each.state for each in projects))
    identities: tuple[Identity, ...] = ()
    if (profiles := named.definition.agent_profiles if named else ()) or agents:
        from tinny.host.agent_profile import look_identities

        agents, identities = look_identities(agents, profiles, options.profile, environ)
    facts = Facts(
        options=options,
        draft_is_unasked=draft_is_unasked,
        environ=environ,
        user=user,
        profile=profile,
        project=project,
        workspace=named,
        homes=state_path("homes"),
        tools=tools,
        packages=look_packages(environ, project.root),
        git=look_git_settings(),
        agents=agents,
        remembered=remembered_hosts(*states) if options.publish else (),
        identities=identities,
        sockets=bound_sockets(),
        own_code=tuple(dict.fromkeys(map(os.path.realpath, (sys.prefix, package_path())))),
    )
    if named and (named.definition.ssh_agent or named.definition.github_cli):
        from tinny.api.look_logins import with_logins

        facts = with_logins(facts, named.definition, states)
    return facts
