"""The host and its boxes use git at once, and nothing of either is lost."""

import signal

import pytest

from support.machine import eventually
from support.shell import Shell
from tinny.api.recover import recover
from tinny.host.project import find_project

EMPTY = "git commit -q --allow-empty -m"
CLASH = "git switch -qc topic; echo 1 > README.md; git commit -qam one; git switch -q main; echo 2 > README.md; "
CLASH += "git commit -qam two"


def at_once(machine, inside, outside=""):
    """Run a script on each side while the keeper stands still. Returns the box, with its keeper stopped."""
    go, done = machine.project / "go", machine.project / "done"
    shell = Shell(machine)
    shell(f"(until rm go; do sleep 0.02; done; {inside}; touch done) >/dev/null 2>&1 &")
    shell.process.send_signal(signal.SIGSTOP)
    go.touch()
    eventually(done.exists)
    done.unlink()
    machine.host("sh", "-ec", outside)
    return shell


def resumed(shell):
    shell.process.send_signal(signal.SIGCONT)
    return shell


def subjects(machine, *words, **keywords):
    return machine.git("log", "--format=%s", *words, **keywords).split()


def kept(machine):
    return machine.git("for-each-ref", "--format=%(refname)", "refs/tinny").split()


def test_of_two_commits_at_once_the_hosts_wins_and_the_boxs_is_kept(machine):
    machine.repository()
    shell = resumed(at_once(machine, "echo x > a; git add a; git commit -qm inside", f"{EMPTY} outside"))
    eventually(lambda: shell("git log -1 --format=%s") == "outside")
    said, (ref,) = shell.end(), kept(machine)
    assert f"main was changed on the host and in the box at once; the box's version is kept as {ref}" in said
    assert (subjects(machine), subjects(machine, ref)) == (["outside", "first"], ["inside", "first"])
    assert machine.git("status", "--porcelain") == "A  a"


def test_what_both_staged_at_one_path_is_kept(machine):
    machine.repository()
    said = resumed(at_once(machine, "echo box > a; echo x > b; git add a b", "echo host > a; git add a")).end()
    (ref,) = kept(machine)
    assert ref in said
    assert [machine.git("show", name) for name in (":a", ":b", f"{ref}:a")] == ["host", "x", "box"]


def test_a_branch_of_another_work_tree_never_moves(machine):
    machine.repository()
    machine.git("worktree", "add", "-b", "feature", linked := machine.home / "dev/linked")
    said = machine.box(f"git switch -q main; {EMPTY} inside", cwd=linked).stderr
    assert "main is checked out in another work tree" in said
    assert (subjects(machine, "main"), subjects(machine, cwd=linked)) == (["first"], ["inside", "first"])
    assert machine.git("branch", "--show-current", cwd=linked) == ""


def test_what_a_box_deletes_stays_on_the_host(machine):
    machine.repository()
    machine.host("sh", "-ec", "git branch old; git tag v1; echo x > README.md; git stash")
    before = machine.git("for-each-ref"), machine.git("ls-files", "-s")
    machine.box("git branch -D old; git tag -d v1; git stash clear; git replace --graft HEAD; rm .git/index")
    machine.box("rm -rf .git/*; git init -q")
    assert machine.box("git log --format=%s").stdout == "first\n"
    assert (machine.git("for-each-ref"), machine.git("ls-files", "-s")) == before


def test_a_name_that_clashes_with_one_on_the_host_is_kept(machine):
    machine.repository()
    machine.git("branch", "fix")
    assert "fix/one clashes" in machine.box(f"git branch -D fix; git switch -qc fix/one; {EMPTY} inside").stderr
    assert subjects(machine) == ["inside", "first"]


def test_a_rewritten_branch_can_be_found_in_the_reflog(machine):
    machine.repository()
    machine.host("sh", "-c", f"{EMPTY} precious")
    machine.box("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert subjects(machine, "main@{1}") == ["precious", "first"]


def test_boxes_in_sibling_worktrees_each_pop_their_own_stash(machine):
    machine.repository()
    machine.git("worktree", "add", linked := machine.home / "dev/linked")
    shells = {"a": Shell(machine), "b": Shell(machine, cwd=linked)}
    for name, shell in shells.items():
        shell(f"echo {name} > README.md; until git stash -qm {name}; do :; done")
        eventually(lambda name=name: f": {name}" in machine.git("stash", "list"))
    for name, shell in shells.items():
        assert shell("git stash pop -q; cat README.md") == name
    assert "git in" not in "".join(shell.end() for shell in shells.values())
    assert machine.git("stash", "list") == ""


def test_two_boxes_on_one_work_tree_build_on_each_other(machine):
    machine.repository()
    shells = Shell(machine), Shell(machine)
    for number in range(4):
        eventually(lambda n=number: shells[n % 2]("test -e .git/index.lock || git rev-list --count @") == str(n + 1))
        shells[number % 2](f"until {EMPTY} {number}; do :; done")
    for shell in shells:
        shell.end()
    assert (subjects(machine), kept(machine)) == (["3", "2", "1", "0", "first"], [])


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_unfinished_operation_waits_for_the_next_box(machine, operation):
    machine.repository()
    machine.host("sh", "-ec", CLASH)
    said = machine.box(f"{EMPTY} three; ! git {operation} topic").stderr
    assert f"tinny run -- git {operation} --continue" in said
    assert (subjects(machine)[0], machine.git("ls-files", "--unmerged")) == ("two", "")
    assert "three" in subjects(machine, "--all")
    machine.box(f"echo 3 > README.md; git add .; GIT_EDITOR=true git {operation} --continue")
    assert sorted(subjects(machine, "--no-merges")) == ["first", "one", "three", "two"]
    assert (machine.git("status", "--porcelain", "-b"), kept(machine)) == ("## main", [])


def test_the_hosts_merge_is_left_alone_until_it_ends(machine):
    machine.repository()
    machine.host("sh", "-c", f"{CLASH}; ! git merge topic")
    said = machine.box("echo x > new; git add new; git branch other").stderr
    assert "after your merge has ended" in said
    assert machine.git("status", "--porcelain") == "UU README.md\n?? new"
    machine.git("rev-parse", "other")
    machine.git("commit", "-qam", "merged")
    machine.box("true")
    assert machine.git("status", "--porcelain") == "A  new"


def test_a_repository_of_the_boxs_enters_the_hosts_index_only_once_it_is_harmless(machine):
    machine.repository()
    ran, shell = machine.home / "ran", Shell(machine)
    shell(f"git init -q inner; cd inner; {EMPTY} inner; cd ..; git add inner; git commit -qm link")
    shell(f"git -C inner config core.fsmonitor 'touch {ran}'; git tag seen @~")
    eventually(lambda: machine.git("tag"))
    assert machine.git("status", "--porcelain") == "?? inner/"
    assert "1 commit" in shell.end()
    assert (machine.git("status", "--porcelain"), subjects(machine), kept(machine)) == ("", ["link", "first"], [])
    assert not ran.exists()


def test_a_lock_on_the_host_delays_a_commit_and_loses_none(machine):
    machine.repository()
    lock = machine.write(".git/index.lock", "")
    assert "after index.lock is gone" in machine.box(f"{EMPTY} inside").stderr
    lock.unlink()
    machine.box("true")
    assert (subjects(machine), kept(machine)) == (["inside", "first"], [])


def test_what_the_host_drops_is_pinned_while_the_box_lives(machine):
    machine.repository()
    machine.host("sh", "-c", f"git switch -qc topic; {EMPTY} borrowed; git switch -q main")
    shell, tip = Shell(machine), machine.git("rev-parse", "topic")
    machine.git("branch", "-D", "topic")
    eventually(lambda: shell("git branch --list topic") == "")
    machine.host("sh", "-c", "git reflog expire --expire=now --all; git gc -q --prune=now")
    assert shell(f"git log -1 --format=%s {tip}") == "borrowed"
    shell.kill()
    machine.box("true")
    assert kept(machine) == []


def test_the_next_run_brings_back_what_killed_boxes_left(machine):
    machine.repository()
    shells = [
        at_once(machine, "git branch side $(git commit-tree -m side @:); touch .git/index.lock"),
        at_once(machine, f"{EMPTY} inside; echo x > README.md; git stash; echo y > staged; git add staged"),
    ]
    for shell in shells:
        shell.kill()
    assert subjects(machine, "--all") == ["first"]
    assert machine.box("git log --format=%s; git log --format=%s side").stdout == "inside\nfirst\nside\n"
    assert (machine.git("show", ":staged"), machine.git("show", "stash:README.md")) == ("y", "x")


def test_recovery_needs_no_run(here):
    here.repository()
    at_once(here, f"{EMPTY} inside").kill()
    (outcome,) = recover(find_project("."))
    assert [subject for _, subject in outcome.commits] == ["inside"]
    assert (subjects(here), recover(find_project("."))) == (["inside", "first"], [])


def test_a_damaged_commit_is_refused_and_its_view_is_kept(machine):
    machine.repository()
    bad = "printf 'tree %s\\nauthor x\\n\\nbad' $(git write-tree) | git hash-object -t commit -w --literally --stdin"
    assert "has not come back" in machine.box(f"git update-ref refs/heads/bad $({bad})").stderr
    result = machine.box(f"git branch --format='%(refname:short)'; {EMPTY} good")
    assert result.stdout == "main\n" and "its git directory is kept at" in result.stderr
    assert subjects(machine, "--all") == ["good", "first"]


def test_a_worktree_of_a_killed_box_comes_back(machine):
    machine.repository()
    at_once(machine, "git worktree add inner; cd inner; echo x > a; git add a; cd ..").kill()
    machine.box("true")
    assert machine.git("status", "--porcelain", "-b", cwd=machine.project / "inner") == "## inner\nA  a"


def test_a_branch_that_the_host_deletes_and_prunes_at_once_stays_readable_in_the_box(machine):
    machine.repository()
    machine.host("sh", "-ec", f"git switch -qc topic; {EMPTY} borrowed; git switch -q main")
    tip, shell = machine.git("rev-parse", "topic"), Shell(machine)
    eventually(lambda: tip in machine.git("for-each-ref", "refs/tinny/pins"))
    shell.process.send_signal(signal.SIGSTOP)
    machine.host("sh", "-ec", "git branch -D topic; git reflog expire --expire=now --all; git gc -q --prune=now")
    shell.process.send_signal(signal.SIGCONT)
    assert shell(f"git log -1 --format=%s {tip}") == "borrowed"
    shell.end()
    assert machine.git("for-each-ref", "refs/tinny") == ""
