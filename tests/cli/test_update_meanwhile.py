"""tinny is updated while a box runs."""

import shutil
import sys
from pathlib import Path

import tinny


def test_a_run_that_meets_a_newer_version_says_so_and_can_be_undone(machine):
    installed = machine.folder / "site/tinny"
    shutil.copytree(Path(tinny.__file__).parent, installed, ignore=shutil.ignore_patterns("pie", "dock"))
    argv = [sys.executable, "-m", "tinny", "run", "sh", "-c", "touch made; echo ready; read line"]
    process = machine.start(argv, env={"PYTHONPATH": str(installed.parent)})
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    for module in installed.rglob("*.py"):
        module.write_text("from tinny.base.text import something_new\n")
    said = process.communicate("\n", timeout=60)[1]
    assert process.returncode == 1
    assert "was updated while this command ran" in said
    machine.tinny("undo", "--force")
    assert not (machine.project / "made").exists()
