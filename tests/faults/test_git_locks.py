"""The one moment that a seed seldom finds: git has moved a branch of the host, and holds its locks."""

import pytest

from support.machine import need

KILLER = """#!/bin/sh
{git} "$@" || exit
case "$*" in *update-ref*) if rm {armed} 2>/dev/null; then touch {locks}; kill -9 {victims}; fi; esac
"""


@pytest.mark.parametrize("victims", ["$$", "$PPID $$"], ids=["git", "all"])
def test_a_landing_that_is_killed_there_leaves_no_lock_and_no_stale_index(machine, victims):
    machine.repository()
    machine.box("echo new > README.md; git commit -qam new", "--draft", "work")
    locks = [machine.project / ".git" / name for name in ("HEAD.lock", "refs/heads/main.lock")]
    words = {"git": need("git"), "armed": machine.write(machine.folder / "armed", ""), "victims": victims}
    fake = machine.write(machine.folder / "fake/git", KILLER.format(locks=" ".join(map(str, locks)), **words), 0o755)
    killed = machine.tinny("land", "--force", "work", env={"PATH": f"{fake.parent}:{machine.env['PATH']}"}, status=None)
    assert killed.returncode == (1 if victims == "$$" else -9)

    machine.tinny("list")
    assert list(machine.project.rglob("*.lock")) == []
    assert machine.git("status", "--short") == ""
    assert machine.git("log", "-1", "--format=%s") == ("first" if victims == "$$" else "new")
    machine.tinny("land", "--force", "work")
    assert (machine.git("log", "--format=%s"), machine.git("status", "--short")) == ("new\nfirst", "")
