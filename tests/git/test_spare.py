"""A commit comes back even if the box removes its `.git` in the same instant."""

import pytest

COMMIT = "echo new > README.md; git commit -qam inside"


@pytest.mark.parametrize(
    ("script", "branch"),
    [
        (COMMIT, "main"),
        (f"git switch -qc topic; {COMMIT}; git tag -am one v1", "topic"),
        (f"{COMMIT}; git rebase -qf --root --signoff", "main"),
        (f"git switch -q --detach; {COMMIT}", "HEAD (no branch)"),
        (f"git switch -q --detach; {COMMIT}; git commit -q --amend --no-edit --signoff", "HEAD (no branch)"),
    ],
)
def test_a_commit_outlives_the_removal_of_the_view(machine, script, branch):
    machine.repository()
    said = machine.box(f"{script}; git rev-parse HEAD; rm -rf .git; true")
    assert machine.git("rev-parse", "HEAD") == said.stdout.strip()
    assert machine.git("status", "-sb") == f"## {branch}"
    assert machine.git("tag") == ("v1" if "v1" in script else "")
    assert "yours is whole" in said.stderr
    after = machine.box("git log --format=%s")
    assert (after.stdout, after.stderr) == ("inside\nfirst\n", "")


def test_so_does_a_stash(machine):
    machine.repository()
    machine.box("echo new > README.md; git stash -q; rm -rf .git; true")
    assert machine.git("show", "stash:README.md") == "new"
    assert machine.git("status", "-s") == ""


def test_an_old_spare_takes_nothing_back(machine):
    machine.repository()
    wait = "until git log -1 --format=%s | grep -q outside; do sleep 0.05; done"
    box = machine.start_box(f"{COMMIT}; {wait}; rm -rf .git; true")
    machine.host("sh", "-c", "until git log -1 --format=%s | grep -q inside; do sleep 0.05; done")
    machine.host("sh", "-c", "until git commit -q --amend -m outside; do sleep 0.05; done")
    box.communicate()
    assert machine.git("log", "--format=%s") == "outside\nfirst"
    assert machine.git("for-each-ref", "refs/tinny") == ""


def test_it_is_kept_under_a_ref_if_the_branch_cannot_move(machine):
    machine.repository()
    machine.write(".git/MERGE_HEAD", machine.git("rev-parse", "HEAD") + "\n")
    machine.box(f"{COMMIT}; rm -rf .git; true")
    machine.box("true")
    assert "inside" in machine.git("for-each-ref", "--format=%(subject)", "refs/tinny")


def test_a_copy_of_the_project_does_not_meet_the_spare(machine):
    machine.repository()
    said = machine.box(
        f"set -e; {COMMIT}; cp -a . /tmp/copy; find /tmp/copy -name HEAD -path '*spare*'; rm -r /tmp/copy"
    )
    assert said.stdout == ""
