"""The `agent` group."""

from tinny.api.agent_definitions import custom_agents, delete_agent, list_agents, show_agent
from tinny.base.text import printable
from tinny.cli import definitions
from tinny.cli.grammar import Call
from tinny.cli.output import confirm, print_json, print_table

_COLUMNS = ("name", "source", "binary", "package")


def list_all(call: Call) -> None:
    agents = list_agents()
    if call.json:
        print_json(agents)
    else:
        print_table([[name.upper() for name in _COLUMNS], *([agent[name] for name in _COLUMNS] for agent in agents)])


def show(call: Call) -> None:
    print_json(show_agent(call.words[0]))


def apply(call: Call) -> None:
    definitions.apply(custom_agents, call)


def delete(call: Call) -> None:
    name = call.words[0]
    result = delete_agent(name, dry_run=True)
    users = {key: result[key] for key in ("workspaces", "agentProfiles")}
    names = [*(f"workspace {each}" for each in users["workspaces"]), *(f"profile {p}" for p in users["agentProfiles"])]
    used = f" (used by {', '.join(names)})" if names else ""
    if not call.has("dry-run"):
        confirm(call, f"Delete the agent {name}{used}?", **users)
        result = delete_agent(name)
    if call.json:
        print_json(result)
    else:
        print(printable(f"{'Would delete' if call.has('dry-run') else 'Deleted'} {name}{used}"))
