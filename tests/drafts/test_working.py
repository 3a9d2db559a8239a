"""Working in a draft, and keeping it."""

import json
import os

import pytest

import tinny
from support.machine import eventually
from tinny.api.drafts import unlanded_work
from tinny.host.project import find_project
from tinny.host.writable import box_could_write, writable_folders
from tinny.work.drafts.files import MAX_CHECKPOINTS, DraftCheckpoints
from tinny.work.drafts.record import need_draft
from tinny.work.saved.checkpoints import Checkpoints
from tinny.work.saved.pruning import prune


def statuses(machine, *words):
    return {file["path"]: file["status"] for file in json.loads(machine.tinny("diff", *words, "--json").stdout)}


def test_a_draft_has_what_the_project_needs_as_it_was_and_says_what_it_lacks(
    machine, drafting, repository, either_kind
):
    needed = (".env", ".venv/pyvenv.cfg", "web/node_modules/left/index.js")
    for path in (*needed, "build/CACHEDIR.TAG"):
        machine.write(path, "old\n")
    first = drafting.run("ls build 2>/dev/null || stat -f -c %T .")
    assert (first.stdout == "overlayfs\n") == (either_kind == "overlay")
    assert "the draft lacks build: build output is not copied\n" in first.stderr
    for path in (*needed, "src/d"):
        machine.write(path, "new\n")
    script = f"cat {' '.join(needed)} src/d; touch .venv/installed web/node_modules/installed"
    assert drafting.run(script).stdout == "old\nold\nold\nd\n"
    assert drafting.run(script, "second").stdout == "new\n" * 4
    assert drafting.listed()["work"]["unlanded"] is False
    assert not (machine.project / ".venv/installed").exists()


def test_diff_shows_every_kind_of_change_and_undo_takes_back_one_run(machine, drafting, repository, either_kind):
    before = drafting.state()
    drafting.run("echo first >>a")
    ended = drafting.run("rm -r src b c; mkdir src c; echo e >src/e; ln -s / c/link; git commit -qam second")
    assert "`tinny diff work`" in ended.stderr and "`tinny land work`" in ended.stderr
    gone = dict.fromkeys(("b", "c", "src/d"), "deleted")
    assert statuses(machine, "work") == {"a": "modified", "c/link": "added", "src/e": "added", **gone}
    assert statuses(machine, "work", "src") == {"src/d": "deleted", "src/e": "added"}
    drafting.run("git status")
    machine.tinny("undo", "--draft", "work", "--force")
    assert drafting.run("git log --format=%s; git status --short; ls src").stdout == "first\n M a\nd\n"
    assert statuses(machine, "work") == {"a": "modified"}
    assert drafting.state() == before


def test_folders_of_the_project_can_be_renamed(drafting, repository, either_kind):
    assert drafting.run("git mv src lib; git status --short").stdout == "R  src/d -> lib/d\n"
    script = "cd /; git -C /workspace -c a.b=c mv -f src/ lib; ls /workspace"
    assert drafting.run(script, "second").stdout == "a\nb\nc\nlib\n"


def test_a_running_draft_can_be_looked_at_but_not_shared_landed_or_dropped(machine, drafting, repository):
    box = machine.start_box("echo new >a; git commit -qam second; read _", "--draft", "work")
    eventually(lambda: drafting.listed()["work"]["commits"])
    assert (drafting.listed()["work"]["in_use"], statuses(machine, "work")) == (True, {"a": "modified"})
    assert "is using it" in drafting.run("true", status=1).stderr
    for command in ("land", "drop"):
        assert drafting.refused(command, "work", "--force")["code"] == "draft_in_use"
    box.kill()
    box.wait()
    drafting.land()
    assert machine.git("log", "--format=%s") == "second\nfirst"


def test_no_clean_up_removes_work(here, drafting, repository):
    drafting.run(
        "echo new >a; git commit -qam second; git reset -q --hard @^; git switch -qc side @{1}; git switch -q main",
        "resumed",
    )
    drafting.run("true", "resumed")
    drafting.run("echo new >untracked", "untracked")
    drafting.run("true", "idle")
    here.start_box("read _", "--draft", "running")
    project = find_project(".")
    assert unlanded_work(project.state) == {
        "resumed": "in git, or not saved",
        "running": "a box is using it",
        "untracked": "1 changed file",
    }
    assert drafting.refused("drop", "resumed", status=4)["code"] == "confirmation_required"
    assert "1 changed file" in drafting.refused("drop", "untracked", status=4)["message"]
    here.tinny("drop", "idle")
    drafting.sh(
        "rm -r a src; git commit -qa --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now"
    )
    here.box("true")
    prune(Checkpoints(project.root, project.repository, project.state), max_age_ns=0, max_bytes=0)
    assert drafting.run("git log --format=%s side; git show @:src/d", "resumed").stdout == "second\nfirst\nd\n"
    assert statuses(here, "untracked") == {"untracked": "added"}


def test_pruning_after_a_run_in_a_draft_spares_the_checkouts_own_checkpoints(machine, drafting):
    machine.write("a", "old\n")
    machine.box("echo new >a")
    os.utime(pruned := next(machine.home.glob(".local/state/tinny/projects/*/checkpoints-1/pruned")), (0, 0))
    drafting.run("echo draft >a")
    assert pruned.stat().st_mtime
    machine.tinny("undo", "--force")
    assert (machine.project / "a").read_text() == "old\n"


def test_dropping_the_last_draft_frees_what_they_shared(machine, drafting, repository):
    for name in ("one", "two"):
        drafting.run("mkdir closed; touch closed/file; chmod 0 closed", name)
    frozen = next(machine.home.glob(".local/state/tinny/projects/*/drafts-1/frozen"))
    assert len(list(frozen.glob("files-*"))) == 1
    machine.tinny("drop", "one", "--force")
    assert drafting.run("cat src/d", "two").stdout == "d\n"
    machine.tinny("drop", "two", "--force")
    assert (drafting.listed(), list(frozen.iterdir())) == ({}, [])


def test_files_keep_their_times_and_a_draft_that_was_shut_opens_again(machine, drafting):
    drafting.sh("touch -d @1000 a; sleep 0.05")
    drafting.run("chmod 0 .")
    assert drafting.listed()["work"]["unlanded"] is False
    assert drafting.run("stat -c %Y a").stdout == "1000\n"


def test_bad_names_and_mounts_are_refused(machine, drafting):
    for name in ("../x", "12", "a..b", ""):
        drafting.run("true", name, status=2)
    assert drafting.refused("land", "../x", status=3)["code"] == "draft_missing"
    machine.write("data/file", "")
    assert "no mount inside" in machine.box("true", "--draft", "a", "--mount", "data", status=2).stderr
    assert "change your checkout" in machine.box("true", "--draft", "a", "--mount", "data:/mnt/d:rw", status=2).stderr


def test_all_of_it_works_from_python_in_a_plain_folder(here):
    here.write("a", "old\n")
    with tinny.Box(draft="work") as box:
        box.run(["sh", "-c", "echo new >a"])
    assert [(each.name, each.files) for each in tinny.drafts()] == [("work", ["a"])]
    assert [file.path for file in tinny.diff(draft="work")] == ["a"]
    with pytest.raises(tinny.Problem, match="not landed"):
        tinny.drop("work")
    assert tinny.land("work").files == {"a": "modified"}
    assert ((here.project / "a").read_text(), tinny.drafts()) == ("new\n", [])


@pytest.mark.parametrize("closing", ["chmod 0 a src/d src", "chmod 0 ."])
def test_undo_in_a_draft_puts_back_what_a_run_made_unreadable(machine, drafting, repository, either_kind, closing):
    look = "find . -name .git -prune -o -printf '%p %m\\n' | sort; cat a src/*"
    before = drafting.run(f"echo first >src/kept; {look}").stdout
    drafting.run(f"echo second | tee a src/d src/new; {closing}")
    machine.tinny("undo", "--draft", "work", "--force")
    assert drafting.run(look).stdout == before


def test_a_draft_is_an_exact_copy_whether_its_files_come_from_the_project_or_the_store(machine, drafting):
    for number in range(300):
        machine.write(f"d{number % 7}/{number}", str(number) * number, 0o400 + number % 0o100)
    drafting.sh("ln -s d0/0 link; mkdir empty; mkfifo d1/pipe; chmod 555 d2; chmod 751 d3; sleep 0.05")
    look = "find . ! -type p -printf '%p %m %l\n' | sort; find . -type f | sort | xargs cksum"
    assert drafting.run(look).stdout == drafting.sh(look)


def test_a_draft_counts_as_writable_and_a_further_one_leaves_what_is_cached_alone(here, drafting):
    drafting.run("true", "one")
    before = (marks := here.home / ".local/state/tinny/writable-1").stat().st_ctime_ns
    drafting.run("true", "two")
    here.tinny("drop", "one")
    (files,) = map(str, here.home.glob(".local/state/tinny/projects/*/drafts-1/named/*/mount/files"))
    assert box_could_write(f"{files}/a") and files in writable_folders()
    assert marks.stat().st_ctime_ns == before


def test_a_run_that_outlasts_many_others_keeps_its_checkpoint(here, drafting):
    drafting.run("true")
    checkpoints = DraftCheckpoints(need_draft(find_project(str(here.project)).state, "work"))
    long, _ = checkpoints.begin("long")
    for _ in range(MAX_CHECKPOINTS):
        checkpoints.abandon(checkpoints.begin("short")[0])
    ended, _ = checkpoints.end(long)
    assert checkpoints.all()[0] == ended
