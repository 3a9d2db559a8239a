"""The kinds of file that the manual shows, and how each is given to the code that reads it."""

import json
import shutil
from types import SimpleNamespace

from ruamel.yaml import YAML

from tinny.cli.grammar import parse
from tinny.cli.main import find_command
from tinny.keeper.browsing import login_question
from tinny.pie.tui.keymap import DEFAULTS, Keymap

AGENT = {"package": "part@latest", "binary": "part", "dot_dirs": [".kit"], "hosts": ["auth.kit.example"]}


def _definition(machine, path, text, required):
    """A part of a file gets the fields that it cannot do without."""
    given = YAML(typ="safe").load(text)
    missing = "".join(f"{key}: {json.dumps(value)}\n" for key, value in required.items() if key not in given)
    machine.write(machine.home / ".config/tinny" / path, missing + text)


def _quietly(machine, *words):
    done = machine.tinny(*words)
    assert not done.stderr, done.stderr
    return done.stdout


def _with_pi_file(machine, name, text, *words, **keywords):
    """Run pie with a folder that has only this file."""
    folder = machine.write(machine.folder / "pi" / name, text).parent
    done = machine.tinny("pie", "--no-box", *words, env={"PI_CODING_AGENT_DIR": str(folder), "TEAM": "a"}, **keywords)
    shutil.rmtree(folder)
    return done


def workspace(machine, text):
    _definition(machine, "workspaces/shown.yaml", text, {"projects": [str(machine.project)]})
    _quietly(machine, "show", "shown")
    (machine.home / ".config/tinny/workspaces/shown.yaml").unlink()


def agent(machine, text):
    name = "kit" if "package:" in text else "part"
    _definition(machine, f"agents/{name}.yaml", text, AGENT)
    _quietly(machine, "agent", "show", name)


def container_profile(machine, text):
    _definition(machine, "profiles/shown.yaml", text, {})
    _quietly(machine, "container-profile", "show", "shown")


def project_file(machine, text):
    machine.write(".agent-sandbox.toml", text)
    machine.tinny("explain")


def models(machine, text):
    done = _with_pi_file(machine, "models.json", text, "--list-models")
    assert not done.stderr, done.stderr


def mcp(machine, text):
    """Its servers do not exist, but each entry must be understood."""
    done = _with_pi_file(machine, "mcp.json", text, "mcp", "list", "--json", status=1)
    listed = json.loads(done.stdout)
    assert not listed["errors"], listed
    assert {server["name"] for server in listed["servers"]} == set(json.loads(text)["mcpServers"]), done


def pi_settings(machine, text):
    done = _with_pi_file(machine, "settings.json", text, "list")
    assert not done.stderr, done.stderr


def pi_package(machine, text):
    folder = machine.write("../shown/package.json", text).parent
    machine.write(folder / "src/gate.py", "def setup(pie):\n    pie.add_flag('from-the-package')\n")
    assert "--from-the-package" in _quietly(machine, "pie", "--no-box", "-e", folder, "--help")


def keybindings(machine, text):
    folder = machine.write(machine.folder / "keys/keybindings.json", text).parent
    faults = []
    Keymap(str(folder), faults.append)
    assert not faults and set(json.loads(text)) <= set(DEFAULTS), faults


def extension(machine, text):
    machine.write("words.py", text)
    _quietly(machine, "pie", "--no-box", "-e", "words.py", "-p", 'CALL: count_words {"text": "a b"}\nECHO')


def npmrc(machine, text):
    machine.write(machine.home / ".npmrc", text)
    assert "npm.example.com" in _quietly(machine, "explain")
    assert machine.env["NPM_TOKEN"] not in machine.box("cat ~/.npmrc; env").stdout


def ssh_config(machine, text):
    written = machine.write(machine.folder / "ssh_config", text.replace("~", str(machine.home)))
    assert "proxycommand" in machine.host("/usr/bin/ssh", "-GF", written, "tinny-app").stdout


def zed(_, text):
    for server in json.loads(text)["agent_servers"].values():
        parse(*find_command(server["args"]))


def team_event(machine, text):
    for name in ("sender", "reader"):
        machine.tinny("dock", "spawn", "--team", "pair", "--name", name)
    machine.tinny("dock", "send", "sender", "RUN: tinny-team all hello")
    machine.tinny("dock", "wait", "--team", "pair")
    logged = map(json.loads, machine.tinny("dock", "logs", "reader", "--raw").stdout.splitlines())
    assert set(json.loads(text)) in [set(event) for event in logged]


def rpc(machine, text):
    """`>` marks what is sent, and `<` some of what comes back."""
    sent, wanted = ([line[2:] for line in text.splitlines() if line[:1] == mark] for mark in "><")
    process = machine.start([machine.home / "bin/tinny", "pie", "--mode", "rpc"])
    print(*sent, sep="\n", file=process.stdin, flush=True)
    answers = map(json.loads, process.stdout)
    assert all(json.loads(line) in answers for line in wanted)


def login(_, text):
    asked = login_question(SimpleNamespace(url="", site="auth.openai.com", port=1455))
    assert text.partition("\n\n")[0] == "\n".join(asked).strip()


KINDS = {
    "yaml workspace": workspace,
    "yaml agent": agent,
    "yaml container-profile": container_profile,
    "toml": project_file,
    "json models": models,
    "jsonc models": models,
    "json mcp": mcp,
    "json pi-settings": pi_settings,
    "json pi-package": pi_package,
    "json keybindings": keybindings,
    "json zed": zed,
    "json team-event": team_event,
    "python extension": extension,
    "ini npmrc": npmrc,
    "text ssh-config": ssh_config,
    "text rpc": rpc,
    "text login-question": login,
    "text picture": lambda *_: None,
}
