"""What grows too large for a checkpoint while a shared box runs."""

import os

from support.workspace import Workspace

TRY = "rm data 2>/dev/null || echo kept"


def test_an_idle_box_restarts_to_guard_it_and_one_in_use_says_that_it_cannot(machine):
    with Workspace(machine) as work:
        (shell := work.shell())("true")
        os.truncate(machine.write("data", ""), 2 << 30)
        assert "writable until the box restarts" in work.run("true").stderr
        shell.end()
        done = work.run(TRY)
        assert done.stdout == "kept\n" and "read-only in the box" in done.stderr
