import json

import pytest

from support.servers import WebServer
from support.tokens import Tokens

# What an agent does with its login: `kit login`, `kit renew` and `kit show`. `kit sh SCRIPT` runs a script.
KIT = """#!/usr/bin/python3
import json, os, sys, urllib.request
file = os.path.expanduser("~/.kit/auth.json")
def ask(**fields):
    reply = json.load(urllib.request.urlopen("URL", json.dumps(fields).encode()))
    os.makedirs(os.path.dirname(file), exist_ok=True)
    login = {"access": reply["access_token"], "refresh": reply["refresh_token"]}
    json.dump({"main": login}, open(file + ".new", "w"))
    os.replace(file + ".new", file)
if sys.argv[1] == "sh":
    os.execv("/bin/sh", ["sh", "-c", sys.argv[2]])
if sys.argv[1] == "login":
    ask(grant_type="authorization_code")
if sys.argv[1] == "renew":
    ask(grant_type="refresh_token", refresh_token=json.load(open(file))["main"]["refresh"])
print(json.load(open(file))["main"]["access"] if os.path.exists(file) else "logged out")
"""


@pytest.fixture
def user(machine):
    def workspace(name, *profiles, tools=("kit",), **more):
        project = machine.write(machine.home / "dev" / name / "file", "").parent
        definition = {
            "projects": [str(project)],
            "stopAfterLastSession": "0s",
            "tools": [{"name": tool, "package": tool} for tool in tools],
            "agent": {"profiles": profiles},
        }
        machine.write(machine.config / f"workspaces/{name}.yaml", json.dumps(definition | more))

    machine.config = machine.home / ".config/tinny"
    machine.json = lambda *words: json.loads(machine.tinny(*words).stdout)
    machine.error = lambda *words, status: json.loads(machine.tinny(*words, status=status).stderr)["error"]
    machine.workspace = workspace
    return machine


@pytest.fixture
def tokens(user):
    """The agent `kit` on the user's PATH, and its token server."""
    with WebServer(routes={"/token": (route := Tokens())}) as server:
        url = f"http://localhost:{server.port}/token"
        program = user.write(user.home / ".local/bin/kit", KIT.replace("URL", url), 0o755)
        user.env["PATH"] += f":{program.parent}"
        definition = {
            "package": "kit",
            "binary": "kit",
            "dot_dirs": [".kit"],
            "hosts": [f"localhost:{server.port}"],
            "carry": [".kit/skills"],
            "settings": [{"path": ".kit/config.json"}],
            "isolated_seed_files": [{"path": ".kit/seed", "content": "sown"}],
            "logins": [
                {"path": ".kit/auth.json", "at": "main", "keep": ["access"], "refresh": "refresh", "token_url": url},
                {"path": ".kit/auth.json", "at": "*", "only": {"type": "api"}, "keep": ["key"]},
            ],
            "conversations": [".kit/sessions"],
        }
        user.write(user.config / "agents/kit.yaml", json.dumps(definition))
        yield route
