"""A workspace's box is shared, and each session in it keeps the promises for each project."""

from support.config import answer
from support.workspace import Workspace


def test_sessions_share_one_box_can_each_be_undone_in_each_project_and_end_with_their_commits_back(machine):
    app, lib = machine.repository(), machine.repository(machine.home / "dev/lib")
    with Workspace(machine) as workspace:
        workspace.define(app, lib)
        workspace.run("echo shared > /tmp/note; echo first > /workspace/lib/one")
        second = workspace.run("cp /tmp/note note; cd /workspace/lib; git add .; git commit -qm second; rm README.md")
        assert (machine.worked(app) / "note").read_text() == "shared\n"
        if machine.on_drafts:
            assert [(each["files"], each["commits"]) for each in answer(machine, "drafts", cwd=lib)] == [
                (["README.md", "one"], 1)
            ]
        else:
            assert machine.git("log", "--format=%s", cwd=lib) == "second\nfirst"
        said = second.stderr.replace("in the draft, ", "")
        assert f"in {app}:\n  1 file changed: 1 added\n" in said
        assert f"in {lib}:\n  1 file changed: 1 deleted\n  1 commit on main" in said
        assert ["from that folder, see it" in part for part in said.split(f"in {lib}:")] == [False, True]

        machine.tinny("undo", "--force", *machine.in_draft(lib), cwd=lib)
        for project in (app, lib):
            machine.land(project)
        assert machine.git("status", "--short", cwd=lib) == "?? one"
        assert (app / "note").exists()
        third = workspace.run("git -C /workspace/lib log --format=%s")
        assert (third.stdout, third.stderr) == ("first\n", "")

        shell = workspace.shell()
        shell("git commit -q --allow-empty -m last")
        machine.tinny("stop", "--force", "work")
        assert "1 commit on main" in shell.end()
        assert shell.process.returncode == 137
        machine.land()
        assert machine.git("log", "-1", "--format=%s") == "last"
