"""Members message each other through their keepers, share one budget, and are waited for and stopped together."""

import json
import sys

from support.machine import eventually
from support.workspace import Workspace


def team(dock, *names, options=("--max-cost", "1000"), called="crew"):
    for name in names:
        dock.spawn(name, "--team", called, *options)


def says(dock, name, command):
    return dock.ask(name, f"RUN: {command}\nECHO")["result"].strip()


def messages(dock, name):
    return [(event["sender"], event["text"]) for event in dock.events(name, "external")]


def test_pies_tools_pass_work_along_and_the_wait_lasts_to_its_end(dock):
    team(dock, "a", "b", "c")
    onward = "SLEEP: 0.3\nCALL: team_send " + json.dumps({"text": "SLEEP: 0.3\nRUN: touch $TINNY_RESIDENT.got"})
    dock.send("a", "CALL: team_list\nCALL: team_send " + json.dumps({"to": "b", "text": onward}))
    assert dock("wait", "--team", "crew").stdout == "a idle\nb idle\nc idle\n"
    assert sorted(path.name for path in dock.machine.project.iterdir()) == ["a.got", "c.got"]
    assert messages(dock, "b") == [("a", onward)]
    assert [sender for sender, _ in messages(dock, "a") + messages(dock, "c")] == ["b", "b"]
    assert dock.model.requests[1].body["messages"][-1]["content"] == "a (you)\nb idle\nc idle"
    (got,) = dock.json("show", "c", "--prompts")
    assert (got["sender"], got["state"]) == ("b", "done")
    assert f"[Message {got['id']} from your teammate b]" in str([request.body for request in dock.model.requests])
    assert {"team crew", "members a b c", "messages 3 of 100"} <= {*dock("show", "c").stdout.splitlines()}
    assert dock.machine.tinny("completion", "bash", "--for", "--", "dock", "wait", "--team", "").stdout == "crew\n"
    assert [line.endswith("team crew") for line in dock("ls").stdout.splitlines()] == [True] * 3


def test_a_box_speaks_only_as_itself_and_only_to_its_team(dock):
    team(dock, "a", "b")
    team(dock, "spy", called="other")
    dock.spawn("alone")
    forged = {"do": "send", "to": "b", "text": "hi", "sender": "boss", "team": "crew"}
    code = 'import sys; sys.path.append("/run/tinny/lib")\nfrom tinny.guest.service import call\n'
    dock.machine.write("forge.py", f"{code}call('team', {forged})")
    forge = "TINNY_TEAM=crew TINNY_RESIDENT=boss /run/tinny/guest forge.py"
    assert "no such other member" in says(dock, "spy", forge)
    assert says(dock, "spy", "tinny-team list") == "spy (you)"
    assert "this box has no team" in says(dock, "alone", forge)
    assert "team_" not in str(dock.model.requests[-1].body["tools"])
    refused = says(dock, "a", "tinny-team send a hi; tinny-team all; yes | tinny-team all; tinny-team send ../b hi")
    assert (refused.count("no such other member"), refused.count("empty or too large")) == (2, 2)
    says(dock, "a", f"touch ~/planted; {forge}")
    assert [says(dock, name, "ls ~ | grep -c planted; :") for name in ("b", "spy", "alone")] == ["1", "0", "0"]
    dock("wait", "--team", "crew")
    assert messages(dock, "b") == [("a", "hi")]


def test_what_cannot_be_a_team_is_refused(dock):
    Workspace(dock.machine, "shared")
    for words, cause in (
        (("spawn", "--name", "a", "--team", "crew", "-w", "shared"), "could speak as it"),
        (("spawn", "--name", "a", "--team", "../crew"), "invalid team name"),
        (("spawn", "--name", "a", "--max-messages", "3"), "needs a team"),
        (("spawn", "--name", "a", "--team", "crew", "--model", "none/such", "--max-cost", "1"), "none/such"),
        (("wait", "--team", "crew"), "no such team"),
        (("set", "--team", "crew", "--max-cost", "1"), "no such team"),
        (("stop", "a", "--team", "crew"), "not both"),
        (("stop",), "NAME is missing"),
    ):
        assert cause in dock(*words, status=1).stderr
    assert list(dock.machine.home.glob(".local/state/tinny/accounts-1/*.json")) == []


def test_a_message_wakes_a_member_that_crashed_but_not_one_that_was_stopped(dock):
    team(dock, "a", "crashed", "stopped", "both")
    dock.kill("crashed"), dock.kill("both")
    assert "crashed has failed" in dock("wait", "--team", "crew", status=1).stderr
    dock("stop", "stopped", "both")
    waits = "queued, but it is stopped until the user starts it"
    assert says(dock, "a", "tinny-team all hi").splitlines() == [f"both: {waits}", "crashed: sent", f"stopped: {waits}"]
    waited = dock("wait", "--team", "crew", status=1)
    assert waited.stdout == "a idle\nboth stopped\ncrashed idle\nstopped stopped\n"
    assert "stopped is stopped, with 1 prompt unfinished" in waited.stderr
    dock.kill("a")
    for name in ("a", "stopped", "both"):
        dock("start", name)
    dock("wait", "--team", "crew")
    assert [messages(dock, name) for name in ("crashed", "stopped", "both")] == [[("a", "hi")]] * 3
    assert dock("stop", "--team", "crew").stdout == "a stopped\nboth stopped\ncrashed stopped\nstopped stopped\n"


def test_two_that_answer_each_other_for_ever_are_stopped(dock):
    team(dock, "a", "b", options=("--max-messages", "5", "--max-cost", "1000"))
    script = dock.machine.write("again", "RUN: tinny-team all < again").read_text()
    for total in (5, 10):  # a prompt from the user begins the count again
        dock.send("a", script)
        assert "team crew reached its limit of 5 messages" in dock("wait", "--team", "crew", status=1).stderr
        assert len(messages(dock, "a") + messages(dock, "b")) == total
    assert dock("ls").stdout.count("limit of 5 messages") == 2
    dock("set", "--team", "crew", "--max-messages", "6")
    dock("wait", "--team", "crew")


def test_a_team_goes_on_after_its_cap_and_damage_and_leaves_only_work_behind(dock, machine):
    machine.repository()
    for name in "ab":
        team(dock, name, options=("--max-cost", "1", "--draft", name))
    dock.ask("a", "RUN: touch ~/note made\nUSAGE: 1000 0\nLOOP: true")
    dock.reaches("a", "stopped")
    assert "`tinny dock set --team crew`" in dock("start", "a", status=1).stderr
    assert "--max-cost with `tinny dock set --team crew`" in dock("wait", "--team", "crew", status=1).stderr
    assert "crew is a team" in dock("start", "crew", status=1).stderr
    dock("stop", "--team", "crew")
    assert "cannot work: the cost cap" in dock("set", "--team", "crew", "--max-time", "8h").stderr
    dock("set", "--team", "crew", "--max-cost", "1000")
    assert dock.json("show", "a")["reason"] == "its cap has been raised since it stopped"

    machine.write(dock.folder.parent / "teams-1/crew/team.json", "{")
    assert dock("start", "--team", "crew").stdout == "a idle lab/m\nb idle lab/m\n"
    assert "was damaged" in dock("wait", "--team", "crew", status=1).stderr
    assert says(dock, "b", "ls ~/note && tinny-team send a hello").endswith("a: sent")

    dock("stop", "--team", "crew")
    machine.tinny("drop", "b")
    removed = dock("rm", "--force", "--team", "crew")
    assert (removed.stdout, removed.stderr.count("is kept")) == ("a removed\nb removed\n", 1)
    assert "tinny land a" in removed.stderr and not [*dock.folder.parent.glob("homes/*/*/note")]


def test_a_member_whose_settings_are_damaged_stays_in_its_team_and_under_its_cap(dock, machine):
    team(dock, "a", "b", options=("--max-cost", "2"))
    dock.ask("b", "USAGE: 700 300\nSAY: paid")
    machine.write(dock.folder / "b/manifest.json", "{")
    assert "`tinny dock rm b`" in dock("wait", "--team", "crew", status=1).stderr
    assert [row["team"] for row in dock.json("ls")] == ["crew", "crew"]
    dock("rm", "a", "--force")
    assert "b/manifest.json is damaged" in machine.tinny("review", "crew", "--json").stdout
    team(dock, "c", options=())
    shown = dock.json("show", "c")
    assert (shown["caps"]["cost"], shown["spent"]["cost"], shown["members"]) == (2, 1, ["b", "c"])
    assert dock("stop", "--team", "crew").stdout == "b stopped\nc stopped\n"
    dock("rm", "c", "--force")
    assert "team crew had spent $1.00 and 1,000 tokens in 1 request (caps: $2.00)" in dock("rm", "b", "-f").stderr
    assert [*dock.folder.parent.glob("teams-1/*"), *dock.folder.parent.glob("accounts-1/*.json")] == []


def test_one_budget_from_python(dock):
    program = """
import json
from tinny import dock
dock.spawn("a", team="crew", max_cost=2)
dock.spawn("b", team="crew")
dock.wait("a", dock.send("a", "USAGE: 1000 500\\nSAY: paid"))
dock.send("b", "USAGE: 700 300\\nLOOP: true")
capped = dock.wait_team("crew").troubles
dock.set_team("crew", max_cost=4)
dock.send("b", "USAGE: 1 1\\nSAY: on")
print(json.dumps([capped, dock.wait_team("crew").troubles, dock.stop_team("crew")]))
for name in "ab":
    dock.rm(name)
"""
    capped, later, stopped = json.loads(dock.machine.host(sys.executable, "-c", program).stdout)
    assert "cost cap of $2.00 is reached, with $2.50 spent" in capped[-1]
    assert (later, stopped, len(dock.model.requests)) == ([], {"a": "stopped", "b": "stopped"}, 3)
    team(dock, "a")  # a new team of that name
    assert dock.json("show", "a")["spent"]["cost"] == 0


def test_the_real_pi_is_told_of_the_command(dock):
    dock.spawn("a", "--team", "crew", "--agent", "pi")
    team(dock, "b")
    assert says(dock, "a", "tinny-team send b hello") == "b: sent"
    assert "`tinny-team send NAME TEXT`" in str(dock.model.requests[0].body["messages"])
    assert eventually(lambda: messages(dock, "b")) == [("a", "hello")]
