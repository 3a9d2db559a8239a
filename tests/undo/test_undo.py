"""Undo takes back what a run did to the files, and nothing that the user did."""

import json
import os

import pytest

import tinny
from support.folders import on_disk
from support.machine import TINNY, eventually
from support.terminal import Terminal
from tinny.host.git import repository_at


def texts(machine):
    return {path: data.decode().strip() for path, (_, data) in on_disk(machine.project).items() if data is not None}


def test_what_the_user_changed_after_the_run_is_left_alone_and_named(here, run):
    here.host("sh", "-c", "mkdir old; echo 0 | tee edited deleted plain untouched old/file")
    run("echo 1 | tee edited deleted plain; rm -r old; mkdir new; echo 1 > new/made")
    here.host("sh", "-c", "rm deleted; mkdir old; echo 2 | tee edited untouched new/mine old/mine")
    result = tinny.undo()
    assert result.files == {"new/made": "remove", "old/file": "recreate", "plain": "restore"}
    assert (result.changed_later, result.failed) == (["deleted", "edited"], {})
    assert texts(here) == {"plain": "0", "old/file": "0"} | dict.fromkeys(
        ("edited", "untouched", "new/mine", "old/mine"), "2"
    )


def test_an_undo_is_undone_by_its_own_id_and_never_by_repeating_it(here, run):
    here.write("file", "0")
    run("rm file; mkdir file; echo 1 > file/inner")
    run("true")
    first = tinny.undo()
    assert tinny.undo().saved_as is None and texts(here) == {"file": "0"}
    tinny.undo(checkpoint=first.saved_as)
    assert texts(here) == {"file/inner": "1"}
    listed = [(each.id, each.label, each.changed) for each in tinny.checkpoints()]
    assert listed[:3] == [(4, "tinny undo 3", 2), (3, "tinny undo 1", 2), (2, "true", 0)]


def test_paths_choose_the_run_and_limit_the_undo(here, run):
    here.host("sh", "-c", "mkdir -p src/deep docs; echo 0 | tee src/deep/a src/deep/b")
    run("rm -r src; ln -s /etc src")
    run("echo 1 > other")
    said = here.tinny("undo", "-f", "../../outside", cwd=here.project / "docs", status=2).stderr
    assert f"the project is {here.project}\n" in said
    (here.home / "alias").symlink_to(here.project)
    here.tinny("undo", "-f", here.home / "alias/src/deep/a")
    assert texts(here) == {"src/deep/a": "0", "other": "1"}
    for words in (["99"], ["1", "typo"], ["docs"]):
        here.tinny("undo", "-f", *words, status=3)


def test_undo_shows_its_plan_and_needs_a_yes(here, run):
    run("echo 1 > 'odd\x1b[31m'")
    plan = json.loads(here.tinny("undo", "--dry-run").stdout)
    assert plan["files"] == {"odd\x1b[31m": "remove"} and plan["saved_as"] is None
    assert json.loads(here.tinny("undo", status=4).stderr)["error"]["plan"] == plan
    for answer, last in (("n", "nothing was changed"), ("y", "`tinny undo 2` takes this back")):
        assert texts(here)
        with Terminal(here, [TINNY, "undo"]) as terminal:
            assert "remove    odd\\x1b[31m" in terminal.expect("Undo this?")
            terminal.type(f"{answer}\n")
            terminal.expect(last)
    assert not texts(here)


def test_what_no_checkpoint_holds_is_named_and_never_removed(here, run):
    here.write("node_modules/a/index.js", "0")
    here.write("log", "0")
    run("rm -r node_modules; mkdir -p web/node_modules; truncate -s 2G log; mkfifo pipe")
    result = tinny.undo()
    assert result.cannot.keys() == {"node_modules", "web/node_modules", "log"} and result.files == {"pipe": "remove"}
    (here.project / "log").unlink()
    tinny.undo()
    assert texts(here) == {"log": "0"} and (here.project / "web/node_modules").is_dir()


def test_a_killed_run_ends_where_the_next_begins(here, saved, run):
    checkpoints = saved()
    began, _ = checkpoints.begin("killed")
    here.write("first", "")
    checkpoints.abandon(began)
    run("touch second")
    assert tinny.undo(checkpoint=began.id).files == {"first": "remove"}


def test_a_killed_run_does_not_end_at_one_that_began_beside_it(here):
    here.write("precious", "1")
    with here.start(here.run_argv("touch began; until [ -e go ]; do sleep 0.02; done; rm precious; sleep 60")) as long:
        try:
            eventually((here.project / "began").exists)
            here.box("touch go")
            eventually(lambda: not (here.project / "precious").exists())
        finally:
            long.kill()
    here.box("touch later")
    assert tinny.undo(checkpoint=1).files == {"began": "remove", "go": "remove", "precious": "recreate"}


def test_a_second_try_completes_an_undo_that_was_killed(here, run):
    for number in range(3000):
        here.write(f"closed/{number:04}", f"{number}")
    (here.project / "closed").chmod(0o555)
    before = on_disk(here.project)
    run("chmod u+w closed; rm -r closed; touch closed")
    process = here.start([TINNY, "undo", "--force"])
    eventually(lambda: (here.project / "closed/0001").exists())
    process.kill()
    process.wait()
    tinny.undo()
    assert on_disk(here.project) == before


def test_there_is_nothing_to_undo_before_the_first_run(here):
    assert tinny.checkpoints() == []
    with pytest.raises(tinny.Problem, match="no run has changed anything"):
        tinny.undo()


def test_a_repository_that_the_run_made_stays_with_its_commits(here):
    here.box("git init -q; touch file; git add .; git commit -qm work")
    result = tinny.undo()
    assert (result.files, [*result.cannot], result.changed_later) == ({"file": "remove"}, [".git"], [])
    assert here.git("log", "--format=%s") == "work"


def test_a_repository_that_a_box_made_does_not_come_back_armed(here):
    script = (
        "git init -q made; git -C made config core.fsmonitor 'touch ran'; echo touch ran > made/.git/hooks/pre-commit"
    )
    with tinny.Box() as box:
        box.run(["sh", "-c", f"{script}; chmod +x made/.git/hooks/*"])
        inner = tinny.Box()  # its checkpoint holds the repository as the first box made it
        inner.start()
        box.run(["rm", "-rf", "made"])
    inner.stop()
    tinny.undo(checkpoint=2)
    made = here.project / "made"
    here.git("commit", "--allow-empty", "-m", "mine", cwd=made)
    assert not os.path.exists(made / "ran")
    found = repository_at(str(made))
    assert found is None or found.vouched
