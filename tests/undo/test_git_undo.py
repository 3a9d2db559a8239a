"""Undo puts back branch, HEAD and index, and loses no commit."""

import pytest

import tinny
from tinny.work.saved.pruning import prune

COMMIT = "echo 1 >> README.md; git commit -qam work"
CONFLICT = "git switch -qc other; echo a > README.md; git commit -qam a; git switch -q main; echo b > README.md"


def state(machine):
    return [machine.git(*words.split()) for words in ("status --porcelain=v2 --branch", "ls-files --stage -v")]


def collect_garbage(machine):
    machine.git("reflog", "expire", "--expire=now", "--all")
    machine.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize(
    ("first", "script"),
    [
        ("true", COMMIT),
        ("git pack-refs --all", f"git switch -qc topic/one; {COMMIT}"),
        ("true", "git commit -q --amend -m other"),
        (f"git switch -q --detach; {COMMIT}", "git switch -q main"),
        ("git switch -q --orphan fresh; echo 1 > new; git add new", "git commit -qm root"),
        ("echo 2 > README.md; git add .; echo 3 > README.md; touch i; git add -N i", "git reset -q --hard"),
        (f"{CONFLICT}; git stash -q; git merge -q other; ! git stash pop", "git reset -q --hard; git stash clear"),
        ("git update-index --split-index", COMMIT),
    ],
)
def test_undo_and_redo_survive_the_hosts_gc(here, run, first, script):
    here.repository()
    here.host("sh", "-ec", first)
    before = state(here)
    run(script)
    after = state(here)
    collect_garbage(here)
    undone = tinny.undo()
    assert state(here) == before
    collect_garbage(here)
    tinny.undo(checkpoint=undone.saved_as)
    assert state(here) == after
    here.git("fsck")


def test_a_branch_that_the_user_moved_afterwards_stays(here, run):
    here.repository()
    run(COMMIT)
    here.git("commit", "--allow-empty", "-m", "mine")
    (git,) = tinny.undo().git
    assert git.left.keys() == {"branch main", "the index"} and not git.moves
    assert here.git("log", "--format=%s").split() == ["mine", "work", "first"]
    assert here.git("status", "--short") == " M README.md"


def test_what_the_user_staged_afterwards_stays(here, run):
    here.repository()
    run("echo 1 | tee a b; git add .")
    here.host("sh", "-c", "echo 2 | tee b c; git add .")
    tinny.undo()
    assert here.git("status", "--short").split("\n") == ["A  b", "A  c"]


def test_a_second_try_completes_an_undo_that_met_a_lock(here, run):
    here.repository()
    before = state(here)
    run(COMMIT)
    lock = here.write(".git/index.lock", "")
    with pytest.raises(tinny.Problem, match=r"index\.lock"):
        tinny.undo()
    lock.unlink()
    tinny.undo()
    assert state(here) == before


def test_new_branches_and_those_of_other_work_trees_stay(here, run):
    here.repository()
    here.git("worktree", "add", "-qb", "other", here.home / "other")
    run(f"git branch made; cd {here.home}/other; {COMMIT}")
    assert tinny.undo().git[0].left.keys() == {"branch made", "branch other"}
    assert here.git("log", "-1", "--format=%s", "other") == "work"


def test_a_refreshed_index_is_no_change_and_a_plain_commit_needs_no_pin(here, run):
    here.repository()
    number = run(COMMIT)
    run("touch -d yesterday README.md; git status")
    assert tinny.undo(dry_run=True).checkpoint.id == number
    assert here.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_pins_go_with_their_checkpoint(here, saved, run):
    here.repository()
    run("git commit -q --amend -m other")
    assert here.git("for-each-ref", "refs/tinny-undo")
    prune(saved(), max_age_ns=0)
    assert here.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_runs_that_overlapped_can_both_be_undone(here, saved, run):
    here.repository()
    before, checkpoints = state(here), saved()
    outer, _ = checkpoints.begin("outer")
    here.host("sh", "-ec", COMMIT)
    inner = run("git commit -q --allow-empty -m inner")
    checkpoints.end(outer)
    for number in (inner, outer.id):
        tinny.undo(here.project, number)
    assert state(here) == before


def test_the_pins_of_a_killed_run_go_with_its_checkpoint(here, saved):
    here.repository()
    checkpoints = saved()
    killed, _ = checkpoints.begin("killed")
    here.git("commit", "-q", "--amend", "-m", "other")
    checkpoints.abandon(killed)
    assert tinny.checkpoints()[0].git_changed and here.git("for-each-ref", "refs/tinny-undo")
    prune(saved(), max_age_ns=0)
    assert not here.git("for-each-ref", "refs/tinny-undo")
