import os

import pytest

from support.config import config
from support.machine import SYSTEM_PATH, TINNY, need
from support.terminal import Terminal

SHELLS = {
    "bash": (["--norc"], "source <(tinny completion bash)"),
    "zsh": (["-f"], "autoload compinit; compinit -uD; source <(tinny completion zsh)"),
    "fish": (["--no-config"], "tinny completion fish | source"),
}
TYPED = {
    "container-profile del": "container-profile delete",
    "show back": "show backend",
    "run --netw": "run --network",
    "run --network=no": "run --network=none",
    "run --container-profile ru": "run --container-profile rust-dev",
    "run cat notes-": "run cat notes-file",
}


@pytest.fixture
def user(machine):
    machine.write(config(machine, "workspaces/backend.yaml"), "projects: []")
    machine.write(config(machine, "workspaces/$(reboot).yaml"), "projects: []")
    machine.write("notes-file", "")
    return machine


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(user, shell):
    flags, load = SHELLS[shell]
    # The short name stands in for tinny, and says which words it was given.
    user.write(user.home / "bin/tn", '#!/bin/sh\necho "$*" >> "$HOME/got"\n', 0o755)
    got = user.write(user.home / "got", "")
    env = {"PATH": f"{user.home}/bin:{os.path.dirname(TINNY)}:{SYSTEM_PATH}"}
    with Terminal(user, [need(shell), *flags], env=env) as terminal:
        for count, line in enumerate([f"{load}; tn loaded", *(f"tn {typed}\t" for typed in TYPED)], 1):
            terminal.type(f"{line}\n")
            terminal.until(lambda count=count: got.read_text().count("\n") == count)
    assert got.read_text().splitlines()[1:] == list(TYPED.values())


def test_the_choices_follow_the_table_and_what_exists(user):
    def choices(*words):
        return user.tinny("completion", "bash", "--for", "--", *words).stdout.split()

    user.tinny("agent-profile", "add", "work", "--agent", "claude")
    user.box("touch new", "--draft", "idea")
    assert {"run", "claude", "container-profile", "shell"} <= set(choices(""))
    assert choices("add", "") == choices("apply", "--dry-run", "") == ["backend"]
    assert choices("agent-profile", "show", "") == ["work"]
    assert choices("install", "cl") == choices("agent-profile", "add", "x", "--agent", "cl") == ["claude"]
    assert choices("land", "") == choices("claude", "--draft", "") == choices("diff", "") == ["idea"]
    assert choices("help", "container-profile", "l") == ["list"]
    assert choices("run", "ls", "--") == choices("nonsense", "") == choices("show", "backend", "") == []
