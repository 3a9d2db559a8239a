"""A pod always works on a draft, whether the user names one or not."""

import re

import pytest

from support.backends import use_backend
from support.config import answer
from support.folders import on_disk
from support.machine import eventually
from support.shell import Shell
from support.workspace import Workspace


@pytest.fixture(autouse=True)
def in_pods(machine, tmp_path_factory):
    use_backend(machine, "kubernetes", tmp_path_factory, for_all_workers=True)
    machine.repository()


def drafts(machine):
    return {each["name"]: (each["files"], each["commits"]) for each in answer(machine, "drafts")}


def test_a_run_names_its_draft_which_lands_and_one_that_changes_nothing_leaves_none(machine):
    assert machine.box("cat README.md; git status").stderr == ""
    assert drafts(machine) == {}
    before = on_disk(machine.project)
    said = machine.box("echo one > a; git add a; git commit -qm second; echo two > b").stderr
    (name,) = re.findall(r"take it with `tinny land (run-\w+)`", said)
    assert (on_disk(machine.project), drafts(machine)) == (before, {name: (["a", "b"], 1)})
    assert "+two" in machine.tinny("diff", name).stdout
    machine.tinny("land", "--force", name)
    assert (machine.git("log", "--format=%s"), machine.git("status", "--short")) == ("second\nfirst", "?? b")


def test_runs_that_overlap_have_a_home_each(machine):
    first = Shell(machine)
    first("echo first > ~/database")
    machine.box("test ! -e ~/database; echo second > ~/database")
    first.end()
    assert machine.box("cat ~/database").stdout == "first\n"


def test_a_run_that_loses_its_pod_says_so_and_keeps_what_had_come_back(machine):
    shell = Shell(machine)
    shell("echo one > early")
    eventually(lambda: [*drafts(machine).values()] == [(["early"], 0)])
    machine.pods.delete()
    assert shell.process.wait(60) != 0
    said = shell.process.stderr.read()
    assert "latest changes have not come back" in said and "tinny land run-" in said


def test_a_run_that_is_killed_leaves_its_draft_only_if_that_has_work(machine):
    busy, idle = Shell(machine), Shell(machine)
    busy("echo one > early")
    idle("true")
    eventually(lambda: sorted(drafts(machine).values()) == [([], 0), (["early"], 0)])
    for shell in (busy, idle):
        shell.kill()
    eventually(lambda: [*drafts(machine).values()] == [(["early"], 0)])
    machine.pods.delete()


def test_a_residents_draft_has_its_name_and_undoes_a_prompt_and_goes_with_it_if_empty(dock, machine):
    dock.spawn("w")
    record = dock.ask("w", "RUN: echo one > a")
    assert (record["files"], drafts(machine)) == (["a"], {"w": (["a"], 0)})
    machine.tinny("undo", "--force", "--draft", "w", record["checkpoint"])
    assert dock.ask("w", "RUN: ls\nECHO")["result"].split() == ["README.md"]
    assert "is kept" not in dock("rm", "--force", "w").stderr
    assert drafts(machine) == {}


def test_a_workspace_with_a_part_of_a_repository_is_refused(machine):
    with Workspace(machine, define=False) as workspace:
        workspace.define(machine.write("part/file", "").parent)
        assert "is a part of another project" in workspace.run("true", status=2).stderr
