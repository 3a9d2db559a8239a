"""Promise 5: whatever a box did to the project can be put back."""

import os

from support.folders import work_files
from support.machine import eventually


def git_state(machine, folder=None):
    questions = ("status --porcelain=v2 --branch --ignored", "ls-files --stage -v", "branch -vv", "diff --cached")
    return [machine.git(*question.split(), cwd=folder) for question in questions]


def test_removing_everything_is_undone_exactly(machine):
    machine.repository(files={".gitignore": ".env\ndata\ninner\n", "src/a.py": "a\r\n", "staged": "1", "hidden": "1"})
    inner = machine.repository(machine.project / "inner")
    machine.write(".env", "KEY=1", 0o600)
    machine.write("data/blob", os.urandom(100_000), 0o444)
    machine.write("run me\n.sh", "#!/bin/sh", 0o751)
    (machine.project / "empty/too").mkdir(parents=True)
    (machine.project / "link").symlink_to("/nowhere")
    (machine.project / "data").chmod(0o555)
    machine.write("staged", "2")
    machine.git("add", "staged")
    machine.git("add", "-N", machine.write("intended", ""))
    machine.git("update-index", "--assume-unchanged", "hidden")
    machine.write("staged", "3")
    before = work_files(machine.project), git_state(machine), git_state(machine, inner)

    box = machine.start_box(
        "git rm -rqf --cached . && git commit -qm gone && git -C inner commit -q --amend -m other && read line; "
        "chmod -R u+w .; rm -rf ./* ./.[!.]* 2>/dev/null; true"
    )
    for folder, subject in () if machine.on_drafts else ((machine.project, "gone"), (inner, "other")):
        eventually(lambda: machine.git("log", "-1", "--format=%s", cwd=folder) == subject)  # noqa: B023
    box.communicate("\n")
    assert work_files(machine.worked()).keys() <= {"inner"}  # a mount point, unless it is a draft's
    machine.undo()
    assert (work_files(machine.project), git_state(machine), git_state(machine, inner)) == before


def test_undo_gets_through_links_and_closed_folders_that_a_box_left(machine):
    outside = machine.write(machine.home / "outside/file", "mine").parent
    for name in ("src/file", "closed/deep/file", "secret"):
        machine.write(name, "before")
    before = work_files(machine.project)
    machine.box(
        f"rm -r src; ln -s {outside} src; echo new | tee secret closed/deep/file closed/deep/new; mkdir made; "
        "touch made/file; chmod 0 secret closed/deep/file closed/deep closed made; chmod 500 .",
        land=False,
    )
    machine.undo()
    assert work_files(machine.project) == before and os.access(machine.project, os.W_OK)
    assert (outside / "file").read_text() == "mine"


def test_a_run_is_undone_once_it_has_ended_even_by_a_kill(machine):
    machine.repository()
    before = work_files(machine.project), git_state(machine)
    box = machine.start_box("git rm -q README.md; git commit -qm gone; echo done; cat")
    assert box.stdout.readline() == "done\n"
    eventually(lambda: not (machine.worked() / "README.md").exists())
    refusal = machine.tinny("undo", "--force", *machine.in_draft(), status=1).stderr
    assert ("draft_in_use" if machine.on_drafts else "run_in_progress") in refusal
    box.kill()
    box.wait()
    eventually(lambda: '"killed"' in machine.tinny("checkpoints", *machine.in_draft()).stdout)
    machine.undo()
    assert (work_files(machine.project), git_state(machine)) == before
