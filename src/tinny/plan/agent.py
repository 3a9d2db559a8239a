"""What an agent needs in the box."""

from __future__ import annotations

from tinny.config.endpoint import endpoint_of
from tinny.plan.secrets import placeholder_for
from tinny.plan.spec import Allowed, Grant, Secret, Seed, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.config.agent import Key
    from tinny.plan.facts import Facts


def agent_grant(facts: Facts) -> Grant:
    """The adapter's secrets and variables win over those that the definition leads to."""
    assert facts.agent
    agent, why = facts.agent.definition, facts.agent.name
    adapted = Grant()
    if agent.adapter:
        plan = f"{agent.adapter}_grant"
        adapted = getattr(__import__(f"tinny.plan.{agent.adapter}", fromlist=[plan]), plan)(facts, facts.agent.adapted)
    grant = Grant(
        variables=tuple(Variable(name, value, why) for name, value in agent.container_env),
        seeds=tuple(Seed(path, "create", content) for path, content in agent.isolated_seed_files),
        allowed=tuple(Allowed(host, why) for host in agent.hosts),
        notices=facts.agent.warnings,
    )
    taken = {name for name, _ in (*facts.options.env, *facts.options.secrets)} | {s.name for s in adapted.secrets}
    for key in agent.keys:
        if facts.environ.get(key.name) and key.name not in taken:
            grant += _key_grant(key, facts)
    return grant + adapted


def _key_grant(key: Key, facts: Facts) -> Grant:
    urls = [Variable(name, url, "base URL") for name in key.url_variables if (url := facts.environ.get(name))][:1]
    hosts = tuple(filter(None, (endpoint_of(url.value) for url in urls))) if urls else key.hosts
    if not hosts:
        return Grant(notices=(f"{key.name} is withheld: name its host with `--secret {key.name}=HOST`",))
    secret = Secret(key.name, placeholder_for(key.name), ("env", key.name), hosts, model=True)
    return Grant(variables=(*urls, Variable(key.name, secret.placeholder, "a placeholder")), secrets=(secret,))


def agent_command(facts: Facts, arguments: Sequence[str]) -> list[str]:
    assert facts.agent
    agent = facts.agent.definition
    return [agent.binary, *agent.skip_permissions_flag, *arguments]
