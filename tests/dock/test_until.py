"""`send --until`: done means checked."""

CHECK = "test -e fixed || { echo 'RUN: touch fixed'; echo >&2 'SAY: mended'; exit 3; }"  # the model obeys its output


def test_a_failed_check_goes_back_to_the_agent_until_it_passes(dock):
    dock.spawn("w", "--draft", "d")
    record = dock.ask("w", "SAY: all done", "--until", CHECK)
    assert (record["state"], record["result"], record["files"]) == ("done", "mended", ["fixed"])
    assert record["check"] == {"passed": True, "status": 0, "output": "", "rounds": 2}
    assert [(event["round"], event["status"]) for event in dock.events("w", "check")] == [(1, 3), (2, 0)]


def test_a_false_done_fails_when_the_rounds_run_out_with_both_ends_of_the_output(dock):
    dock.spawn("w")
    prompt = dock.send("w", "SAY: all done", "--until", "seq 1000000; false", "--rounds", "2")
    assert "still fails after 2 rounds" in dock("wait", "w", prompt, status=1).stderr
    output = dock.record("w", prompt)["check"]["output"]
    assert output.startswith("1\n2\n") and output.endswith("\n1000000\n") and len(output) < 17_000
    assert len(dock.model.requests) == 2


def test_a_check_that_never_ends_fails_the_prompt(dock):
    dock.spawn("w", env={"TINNY_DOCK_SILENCE_SECONDS": "2"})
    record = dock.ask("w", "SAY: all done", "--until", "sleep 600")
    assert (record["state"], record["reason"]) == ("failed", "nothing happened for 2 s, so it was ended")
