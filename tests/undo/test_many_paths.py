"""Undo and landing read a folder's listing a few times, however many of its paths they are about."""

import cProfile

import pytest

import tinny
from tinny.work.saved.tree import Entry

MANY = 100
PATHS = [f"{number}/file" for number in range(MANY)]
MAKE = f"mkdir $(seq 0 {MANY - 1}); touch {' '.join(PATHS)}"


def entries_read(work):
    with cProfile.Profile() as profile:
        assert work()
    return sum(each.callcount for each in profile.getstats() if each.code is Entry.__init__.__code__)


def test_undo_of_named_paths(run):
    run(MAKE)
    run("touch other")
    assert MANY < entries_read(lambda: tinny.undo(paths=PATHS, dry_run=True).files) < MANY * 40


@pytest.mark.parametrize("branch", [False, True])
def test_landing(here, branch):
    here.repository()
    here.box(MAKE, "--draft", "work")
    assert MANY < entries_read(lambda: tinny.land("work", branch=branch, dry_run=True)) < MANY * 40
