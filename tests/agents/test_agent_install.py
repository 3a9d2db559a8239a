"""`tinny install`, the offer of it, and which Node an agent runs on."""

import functools
import json
import os

import pytest

from support.machine import SYSTEM_PATH, TINNY, TOOLS, need
from support.mirror import Mirror
from support.own_node import give_own_node
from support.terminal import Terminal

REGISTRY = "http://npm.test:8003"
PROGRAM = """#!/usr/bin/env node
const shell = require("child_process").execSync("command -v node").toString().trim();
console.log(JSON.stringify({words: process.argv.slice(2), node: process.execPath, shell}));
"""
OWN_NODE = "/run/tinny/node/bin/node"


def define(user, node="18"):
    fields = {"package": "helper-kit@latest", "binary": "kit", "dot_dirs": [".kit"], "skip_permissions_flag": "--yes"}
    user.save(".config/tinny/agents/kit.yaml", fields | {"node": node})


@pytest.fixture
def mirror(user):
    mirror = Mirror()
    mirror.node_package(REGISTRY, REGISTRY, "helper-kit", PROGRAM, bin={"kit": "index.js"})
    user.env |= mirror.env
    user.save(".npmrc", f"registry={REGISTRY}/\n")
    define(user)
    yield mirror
    mirror.close()


def put_old_node_on_path(user):
    """A real program, since tinny does not ask a script for its version."""
    source = user.save("old/node.c", '#include <stdio.h>\nint main(void) { puts("v16.20.2"); }\n')
    (folder := user.home / "old/bin").mkdir()
    user.host(need("cc"), "-o", folder / "node", source)
    user.env["PATH"] = f"{folder}:{TOOLS}/agents/bin:{SYSTEM_PATH}"
    return folder / "node"


def take_node_away(user):
    """A box also has the system's folders on PATH, so tinny runs in a mount namespace where they hold no Node."""
    hide = 'for n in /usr/local/bin/node /usr/bin/node; do [ ! -f $n ] || mount --bind /dev/null $n; done; exec "$@"'
    as_root = ["--map-root-user"] if os.getuid() else []
    as_before = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"] if os.getuid() else []
    user.env["PATH"] = f"{TOOLS}/agents/bin:{SYSTEM_PATH}"
    user.tinny = functools.partial(user.host, "unshare", *as_root, "--mount", "sh", "-c", hide, "sh", *as_before, TINNY)


def test_an_installed_agent_runs_in_boxes_and_a_failed_update_keeps_it(user, mirror):
    installed = json.loads(user.tinny("install", "kit").stdout)
    assert installed["agent"] == "kit" and installed["folder"].startswith(f"{user.home}/.local/state/tinny/agents-2/")
    mirror.pages.clear()
    error = json.loads(user.tinny("install", "kit", status=1).stderr)["error"]
    assert error["code"] == "install_failed" and "404" in error["message"]
    node = os.path.realpath(need("node"))
    assert json.loads(user.tinny("kit", "a b").stdout) == {
        "words": ["--yes", "a b"],
        "node": node,
        "shell": need("node"),
    }
    assert list(user.project.iterdir()) == []


def test_install_scripts_run_in_a_box_and_a_package_without_the_program_is_refused(user, mirror):
    mirror.node_package(REGISTRY, REGISTRY, "helper-kit", scripts={"postinstall": f"touch {user.home}/ran; true"})
    assert "no program called kit" in user.tinny("install", "kit", status=1).stderr
    assert not (user.home / "ran").exists()
    user.tinny("kit", status=3)


def test_a_missing_agent_is_offered_in_a_terminal_only(user, mirror):
    assert "tinny install kit" in user.tinny("kit", status=3).stderr
    with Terminal(user, [TINNY, "kit"]) as terminal:
        terminal.expect("[Y/n]")
        terminal.type("n\n")
        assert terminal.wait() == 3
    assert not [url for url, _ in mirror.seen if "helper-kit" in url]
    with Terminal(user, [TINNY, "kit", "go"]) as terminal:
        terminal.expect("[Y/n]")
        terminal.type("\n")
        assert terminal.wait(90) == 0
    assert '["--yes","go"]' in terminal.seen


def test_a_native_installer_runs_with_the_install_as_its_home(user):
    command = "mkdir -p .kit/bin && printf '#!/bin/sh\\necho native' > .kit/bin/kit && chmod +x .kit/bin/kit"
    install = {"method": "native", "install_command": command, "installed_path": ".kit/bin/kit"}
    install |= {"persist_dirs": [".kit/bin"], "bin_dir": ".kit/bin"}
    user.save(".config/tinny/agents/kit.yaml", {"package": "kit", "binary": "kit", "install": install})
    user.tinny("install", "kit")
    assert user.tinny("kit").stdout == "native\n" and not (user.home / ".kit").exists()


def test_too_old_a_node_is_refused_until_tinny_has_its_own_which_shell_commands_do_not_get(user, mirror):
    old = put_old_node_on_path(user)
    for words in (("pi", "--version"), ("install", "kit")):
        error = user.tinny(*words, status=1).stderr
        assert "16.20.2" in error and "tinny doctor --fix" in error
    assert "Claude Code" in user.tinny("claude", "--version").stdout  # it is no script, and needs no Node
    give_own_node(user)
    assert user.tinny("pi", "--version").stdout == user.host(need("node"), need("pi"), "--version").stdout
    user.tinny("install", "kit")
    assert json.loads(user.tinny("kit").stdout) == {"words": ["--yes"], "node": OWN_NODE, "shell": str(old)}
    mounts = json.loads(user.tinny("explain", "kit").stdout)["mounts"]
    assert [mount["writable"] for mount in mounts if mount["target"] == "/run/tinny/node"] == [False]
    define(user, node="99")
    error = user.tinny("kit", status=1).stderr
    assert "Node 99 or later" in error and "doctor" not in error


def test_with_no_node_on_path_tinnys_own_installs_and_runs_the_agent(user, mirror):
    take_node_away(user)
    for words in (("codex", "--version"), ("install", "kit")):
        assert "tinny doctor --fix" in user.tinny(*words, status=1).stderr
    give_own_node(user)
    user.tinny("install", "kit")
    assert json.loads(user.tinny("kit").stdout) == {"words": ["--yes"], "node": OWN_NODE, "shell": OWN_NODE}
    assert user.tinny("codex", "--version").stdout.startswith("codex-cli")


def test_a_node_in_the_project_is_never_run_on_the_host(user):
    user.write("bin/node", f"#!/bin/sh\ntouch {user.home}/ran 2>/dev/null\necho project-node\n", 0o755)
    user.env["PATH"] = f"{user.project}/bin:{user.env['PATH']}"
    assert user.tinny("pi", "--version").stdout == "project-node\n"
    assert not (user.home / "ran").exists()
