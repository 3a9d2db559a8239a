"""`tinny doctor` agrees."""

import json


def test_the_doctor_finds_every_promise_kept(machine):
    report = json.loads(machine.tinny("doctor", *machine.box_options).stdout)
    passed = {check["name"] for check in report["checks"] if check["ok"]}
    assert passed >= {"files", "network", "keys", "git", "limits", "leftovers", "policy"}
