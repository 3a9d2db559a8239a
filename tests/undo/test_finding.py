"""The commands about a run find it from wherever the user stands, and after a kill."""

import json

import pytest


@pytest.mark.parametrize("script", ["true", "git init -q", "git init -q sub"])
def test_a_run_is_found_from_a_subfolder(machine, script):
    machine.write("sub/file", "old\n")
    machine.box(f"{script}; echo new > sub/file")
    sub = machine.project / "sub"
    assert "+new" in machine.tinny("diff", "file", cwd=sub).stdout
    assert json.loads(machine.tinny("undo", "--force", "file", cwd=sub).stdout)["files"] == {"sub/file": "restore"}
    assert (sub / "file").read_text() == "old\n"


def test_the_users_own_repository_never_stands_for_the_folder_around_it(machine):
    own = machine.repository(machine.project / "own")
    machine.box("touch new")
    machine.tinny("undo", "--force", cwd=own, status=3)
    assert (machine.project / "new").exists()


def test_diff_brings_back_a_killed_boxs_commit(machine):
    machine.repository()
    lock = machine.write(".git/index.lock", "")
    box = machine.start_box("echo new > README.md; git commit -qam inside; echo done; sleep 60")
    box.stdout.readline()
    box.kill()
    box.wait()
    lock.unlink()
    machine.tinny("diff")
    assert machine.git("log", "-1", "--format=%s") == "inside"


def test_diff_points_to_the_draft_that_has_the_work(machine):
    machine.box("touch new", "--draft", "idea")
    assert "`tinny diff idea`" in machine.tinny("diff", status=3).stderr


def test_an_undo_of_one_path_still_saves_the_whole_project(machine):
    machine.write("a/file", "0\n")
    machine.write("b/file", "0\n")
    machine.box("echo 1 > a/file")
    machine.write("b/file", "mine\n")
    saved_as = json.loads(machine.tinny("undo", "--force", "a/file").stdout)["saved_as"]
    assert [each["path"] for each in json.loads(machine.tinny("diff", saved_as, "--json").stdout)] == ["a/file"]
    machine.box("rm -r b")
    machine.tinny("undo", "--force")
    assert (machine.project / "b/file").read_text() == "mine\n"
