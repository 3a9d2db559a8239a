"""A spawn is killed while its resident is starting, and the user spawns again."""

import subprocess

import pytest

from support.machine import TINNY, eventually, need

SLOW = """#!/bin/sh
case "$*" in *tinny.guest*) touch {folder}/began; until [ -e {folder}/go ]; do sleep 0.05; done; {then};; esac
exec {bwrap} "$@"
"""


@pytest.mark.parametrize(("then", "taken"), [("true", True), ("exit 1", False)], ids=["it starts", "it fails"])
def test_the_second_spawn_waits_and_leaves_a_resident_that_takes_prompts(machine, dock, then, taken):
    machine.repository()
    script = SLOW.format(folder=machine.folder, then=then, bwrap=need("bwrap"))
    fake = machine.write(machine.folder / "fake/bwrap", script, 0o755)
    argv = [str(TINNY), "dock", "spawn", "--name", "w", "--backend", "bubblewrap"]
    first = machine.start(argv, env={"PATH": f"{fake.parent}:{machine.env['PATH']}"})
    try:
        eventually((machine.folder / "began").exists)
        first.kill()
        first.wait()
        second = machine.start(argv)
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1)
    finally:
        (machine.folder / "go").touch()
    assert (second.wait(60), "already exists" in second.stderr.read()) == (int(taken), taken)
    assert dock.ask("w", "RUN: echo fine\nECHO")["result"].strip() == "fine"
