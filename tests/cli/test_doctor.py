import json


def test_the_doctor_checks_each_promise_and_leaves_nothing_behind(machine):
    scratch = machine.folder / "scratch"
    scratch.mkdir()
    report = json.loads(machine.tinny("doctor", env={"TMPDIR": str(scratch)}).stdout)
    passed = {check["name"] for check in report["checks"] if check["ok"]}
    assert report["ok"]
    assert passed >= {"bubblewrap", "files", "network", "keys", "git", "limits", "leftovers", "policy"}
    assert list(scratch.iterdir()) == []
    assert list(machine.home.glob(".local/state/tinny/projects/*")) == []


def test_the_doctor_names_the_fix_when_no_box_starts(machine):
    script = '#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap 0.9.0 && exit\necho "Failed RTM_NEWADDR" >&2\nexit 1\n'
    fake = machine.write(machine.folder / "fake/bwrap", script, 0o755)
    report = json.loads(machine.tinny("doctor", env={"PATH": str(fake.parent)}, status=1).stdout)
    assert not report["ok"]
    assert "apparmor_parser" in report["checks"][-1]["fix"]


def test_the_doctor_notices_a_box_that_does_not_contain(machine):
    scratch = machine.folder / "scratch"
    scratch.mkdir()
    # A bwrap that also shows the box the folder around its project.
    script = f"""#!/usr/bin/python3
import os, sys
at = sys.argv.index("--remount-ro") if "--remount-ro" in sys.argv else len(sys.argv)
extra = ["--bind", "{scratch}", "{scratch}"] if at < len(sys.argv) else []
os.execv("/usr/bin/bwrap", sys.argv[:at] + extra + sys.argv[at:])
"""
    fake = machine.write(machine.folder / "fake/bwrap", script, 0o755)
    report = json.loads(
        machine.tinny("doctor", env={"PATH": str(fake.parent), "TMPDIR": str(scratch)}, status=1).stdout
    )
    assert {check["name"] for check in report["checks"] if check["required"] and not check["ok"]} >= {"files", "git"}
