"""What a visitor asks of a workspace's shared box."""

from __future__ import annotations

import os

from tinny.base.digest import digest
from tinny.config.options import BoxOptions
from tinny.keeper.opening import OWN_VARIABLE, Opening
from tinny.keeper.visit import Visit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.host.git import GitSettings
    from tinny.plan.facts import Facts
    from tinny.plan.spec import BoxSpec

_NO_CAPS = dict.fromkeys(("max_cost", "max_tokens", "max_time"))  # they are each session's own
_GIT_SECTIONS = ("user]", "author]", "committer]", "remote ", "url ")


def visit(
    spec: BoxSpec, facts: Facts, given: BoxOptions, agent: str | None, folder: str, label: str, *, rebuild: bool
) -> Visit:
    assert facts.workspace
    own = given.replace(env=(), **_NO_CAPS)
    opening = Opening(
        label=label,
        linger=facts.workspace.definition.stop_after_seconds,
        configuration=digest(repr((spec.image, _configuration(facts)))),
        options="" if own == BoxOptions() else digest(repr(own)),
        agents=tuple(each.name for each in facts.agents),
        agent=agent,
        rebuild=rebuild,
        sshd=facts.workspace.definition.sshd,
    )
    try:
        folder = os.path.realpath(folder)
    except FileNotFoundError:
        folder = "/"  # the current one has been deleted, and a workspace can be opened from anywhere
    if names := dict(given.env):
        marked = (each.replace(why=OWN_VARIABLE) if each.name in names else each for each in spec.variables)
        spec = spec.replace(variables=tuple(marked))
    return Visit(facts.workspace.definition.name, spec, opening, dict(facts.environ), folder)


def _configuration(facts: Facts) -> tuple[object, ...]:
    """What a box must restart for. Not the spec, which differs with each terminal's variables and PATH."""
    assert facts.workspace
    workspace, options = facts.workspace, facts.options
    keys = (*workspace.keys, *(key for agent in facts.agents for key in agent.definition.keys))
    urls = {name for key in keys for name in key.url_variables}
    secrets = (*(key.name for key in workspace.keys), *(name for name, _ in options.secrets))
    if facts.github:
        secrets += tuple(login.source[1] for login in facts.github.logins)  # a variable, or a host that gh knows
    return (
        workspace.definition.replace(stop_after_seconds=0),
        facts.profile and facts.profile.replace(description=""),
        _git_choices(facts.git),
        [(each.root, each.repository and _git_choices(each.repository.settings)) for each in facts.projects],
        options.replace(env=tuple(variable for variable in options.env if variable[0] in urls), notices=(), **_NO_CAPS),
        [(name, facts.environ.get(name)) for name in secrets],
        sorted(repr(each.definition) for each in facts.agents if each.in_tools and not each.definition.built_in),
    )


def _git_choices(settings: GitSettings) -> list[str]:
    """Who commits, and to where. The rest, such as a branch's upstream, changes too often to restart for."""
    sections = f"\n{settings.config}".split("\n[")
    return [settings.signing, *(section.rstrip() for section in sections if section.startswith(_GIT_SECTIONS))]
