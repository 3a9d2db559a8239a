"""`tinny cleanup` meets drafts that hold work."""

import json

import pytest


@pytest.mark.parametrize(
    ("script", "why"),
    [("git commit -q --allow-empty -m second", "1 commit"), ("echo new >untracked", "1 changed file")],
)
def test_work_outlives_an_idle_run_and_every_cleanup_which_says_why(machine, drafting, repository, script, why):
    drafting.run(script)
    running = machine.start_box("read _", "--draft", "work")
    machine.tinny("cleanup", "--force")
    assert drafting.refused("cleanup", "--all", "--force")["code"] == "workspaces_running"
    running.communicate("\n")
    assert running.returncode == 0

    machine.tinny("cleanup", "--force")
    kept = json.loads(machine.tinny("cleanup", "--all", "--force").stdout)["kept"]
    assert f"the draft work was not landed ({why})" in [each["why"] for each in kept]
    landed = drafting.land()
    assert landed["commits"] + len(landed["files"]) == 1
