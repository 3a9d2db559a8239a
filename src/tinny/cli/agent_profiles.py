"""The `agent-profile` group."""

from __future__ import annotations

import subprocess
import sys

from tinny.api import agent_profiles as profiles
from tinny.base.files import make_folder
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import ask, confirm, print_json, print_table
from tinny.config.agent import Agent
from tinny.config.agent_profile import PROFILES, profile_folder
from tinny.host.opener import find_opener


def add(call: Call) -> None:
    if not call.has("agent"):
        raise usage_problem(call.command, "name the agent that it is for, as in `--agent claude`")
    added = profiles.add_profile(call.words[0], call.values["agent"][-1], host=call.has("host"))
    if call.json:
        print_json(added)
    else:
        print(f"Created {added['name']}. List it under agent.profiles in a workspace.")


def list_all(call: Call) -> None:
    found = profiles.list_profiles()
    if call.json:
        print_json(found)
    elif found:
        rows = ((each["name"], each["agent"], each["mode"], ", ".join(each["workspaces"])) for each in found)
        print_table([("NAME", "AGENT", "MODE", "WORKSPACES"), *rows])
    else:
        say("there are no agent profiles; add one with `tinny agent-profile add NAME --agent AGENT`")


def show(call: Call) -> None:
    print_json(profiles.show_profile(call.words[0]))


def delete(call: Call) -> None:
    name = call.words[0]
    result = profiles.delete_profile(name, dry_run=True)
    users = f" (used by {', '.join(result['workspaces'])})" if result["workspaces"] else ""
    if not call.has("dry-run"):
        question = f"Delete the agent profile {name}{users}, with the login and conversations in it?"
        confirm(call, question, workspaces=result["workspaces"])
        result = profiles.delete_profile(name)
    if call.json:
        print_json(result)
    else:
        print(printable(f"{'Would delete' if call.has('dry-run') else 'Deleted'} {name}{users}"))


def discover(call: Call) -> None:
    if not (agents := profiles.agents_on_host()):
        say("no agent has a folder in your home; use `tinny agent-profile add NAME --agent AGENT`")
    existing = profiles.list_profiles()
    for agent in agents:
        names = ", ".join(each["name"] for each in existing if each["agent"] == agent.name)
        if ask(f"Found {agent.title}{names and f', which has {names}'}. Create a profile?", default=not names):
            _create(agent)


def _create(agent: Agent) -> None:
    caveat = f" ({agent.host_mode_warning})" if agent.host_mode_warning else ""
    host = agent.host_mode_supported and ask(f"Use host mode, with your own settings and login{caveat}?")
    while True:
        print(f"Name [{agent.name}]: ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            return
        try:
            print(f"Created {profiles.add_profile(answer.strip() or agent.name, agent.name, host=host)['name']}.")
            return
        except Problem as problem:
            say(str(problem))


def finder(call: Call) -> None:
    folder = profile_folder(call.words[0]) if call.words else make_folder(PROFILES.folder)
    print(printable(folder), flush=True)
    opener = find_opener()
    if not opener or subprocess.run([opener, folder], cwd="/", stdin=subprocess.DEVNULL).returncode:
        raise Problem("no_file_manager", "no file manager could be opened", fix=f"cd {folder}")
