"""A resident works on every back end, and outlives its box."""

import contextlib
import os
import signal


def test_a_resident_goes_on_in_a_new_box_with_its_memory_and_its_draft(dock, machine):
    dock.spawn("w", "--draft", "d")
    first = dock.ask("w", "RUN: echo one > a.txt", "--until", "test -s a.txt")
    assert (first["state"], first["files"], first["tokens"] > 0) == ("done", ["a.txt"], True)
    cut, behind = dock.send("w", "SLEEP: 600\nSAY: late"), dock.send("w", "COUNT")
    dock.until_asked(3)
    if machine.pods:
        machine.pods.delete()
    else:
        for pid in dock.processes("w")[1:]:  # what holds the box
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    assert dock.record("w", cut)["state"] == "interrupted"
    assert dock.record("w", behind)["result"] == "3"
    machine.tinny("land", "--force", "d")
    assert (machine.project / "a.txt").read_text() == "one\n"


def test_a_member_messages_its_team(dock):
    for name in ("a", "b"):
        dock.spawn(name, "--team", "crew")
    dock.send("a", 'CALL: team_send {"text": "RUN: tinny-team send a hello"}')
    dock("wait", "--team", "crew")
    assert [(event["sender"], event["text"]) for event in dock.events("a", "external")] == [("b", "hello")]
