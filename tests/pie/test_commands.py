"""pie's slash commands, as a person uses them on a terminal."""

import json

import pyte
import pytest

from support.config import config
from support.machine import TINNY
from support.pi import KEY, Pi
from support.pie_runs import PIE, records, session_files
from support.scripted_model import ScriptedModel
from support.terminal import Terminal

UP, DOWN, ESCAPE, CTRL_D, CTRL_R, CTRL_S = "\x1b[A", "\x1b[B", "\x1b[27u", "\x04", "\x12", "\x13"


class Person(Terminal):
    def __init__(self, machine, *argv, first="/hotkeys"):
        super().__init__(machine, argv, rows=40, columns=160)
        self._screen, self._fed = pyte.Screen(160, 40), 0
        self._stream = pyte.Stream(self._screen)
        self.does("", first)

    def shown(self):
        self._stream.feed(self.seen[self._fed :])
        self._fed = len(self.seen)
        return "\n".join(self._screen.display)

    def does(self, keys, result):
        self.type(keys)
        self.until(lambda: result in self.shown(), what=repr(result))

    def says(self, word):
        self.does(f"THINK: hm\nSAY: {word}\r", f"SAY: {word}")
        self.until(lambda: f"\n {word} " in self.shown() and "Working" not in self.shown())

    def closes_list(self):
        self.type(ESCAPE)
        self.until(lambda: "escape cancel" not in self.shown())

    def quits(self):
        self.type("/quit\r")
        assert self.wait() == 0


def asked(model):
    """The last word of each message of the user's in the latest request."""
    messages = (message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "user")
    return [(text if isinstance(text, str) else text[0]["text"]).split()[-1] for text in messages]


def pi_file(machine, name):
    return json.loads((machine.home / ".pi/agent" / name).read_text())


def test_the_tree_takes_a_message_back_and_a_summary_along(machine, model):
    with Person(machine, *PIE) as person:
        person.says("one")
        person.says("two")
        person.does("/tree\r", "→ • assistant: two")
        person.does("\r", "Already at this point")
        person.does("/tree\r", "Session tree")
        person.does(f"{UP}\r", "No summary")
        person.does("\r", "Moved to that point")
        person.does("fold\r", "\n twofold ")
        assert asked(model) == ["one", "twofold"]

        person.does("/tree\r", "└─ user: THINK: hm SAY: two ")
        person.does(f"{DOWN}{DOWN}L", "Label")
        person.does("first try\r", "[first try] assistant: two")
        person.does("\r", "No summary")
        person.does(f"{DOWN}\r", "Summary of another branch")
        assert "twofold" in json.dumps(model.requests[-1].body)
        person.quits()
    *_, summary = entries = records(session_files(machine)[0].read_text())
    (parent,) = (entry for entry in entries if entry["id"] == summary["parentId"])
    assert (summary["type"], parent["message"]["content"][-1]["text"]) == ("branch_summary", "two")


def test_sessions_are_forked_named_resumed_and_deleted(machine, model):
    with Person(machine, *PIE) as person:
        person.says("one")
        person.says("two")
        person.does("/name original\r", "Session name: original")
        person.does("/compact\r", "Nothing to compact")
        person.does("/export out.jsonl\r", "Exported to")
        person.does("/session\r", "2 yours, 2 replies")
        person.does("/fork\r", "Fork from before")
        person.does("\r", "Forked")
        person.does("x\r", "\n twox ")
        assert asked(model) == ["one", "twox"]
        person.does("/new\r", "Started a new session")
        person.does("/resume\r", "Resume a session")
        person.does(CTRL_D, "for good")
        person.does("\r", "→ original")
        person.does(CTRL_R, "Name")
        person.does(" one\r", "→ original one")
        person.closes_list()
        person.quits()
    assert len(session_files(machine)) == 1
    assert records((machine.project / "out.jsonl").read_text())[0]["type"] == "session"
    with Person(machine, *PIE, "--resume", "SAY: three", first="original one") as person:
        person.does("\r", "\n three ")
        assert asked(model) == ["one", "two", "three"]
    with Person(machine, *PIE, "--resume", "SAY: four", first="original one") as person:
        person.type(ESCAPE)
        assert person.wait() == 0
    assert asked(model)[-1] == "three"


def test_a_project_loads_once_it_is_trusted_and_again_on_reload(machine, model):
    machine.write(".pi/prompts/greet.md", "SAY: hello-$1")
    with Person(machine, *PIE, first="Load them?") as person:
        person.does(f"{DOWN}{DOWN}{DOWN}\r", "left out")
        assert pi_file(machine, "trust.json") == {str(machine.project): False}
        person.does("/trust\r", "is not trusted now")
        person.does(f"{DOWN}\r", "are loaded")
        assert pi_file(machine, "trust.json") == {str(machine.project.parent): True}
        person.does("/greet you\r", "\n hello-you ")
        machine.write(".pi/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nSweep up.")
        person.does("/reload\r", "Skills: tidy")
        person.does("/skill:tidy now\r", "\n ok ")
        assert "Sweep up." in json.dumps(model.requests[-1].body)


def test_outside_a_box_a_key_goes_into_pis_file_and_works_at_once(machine):
    with ScriptedModel(key="!a$b") as model:
        Pi(machine).use(model, apiKey=None)
        with Person(machine, *PIE) as person:
            person.does("/login openai-codex\r", "pi auth login openai-codex")
            person.does("/login lab\r", "API key for lab")
            person.does("!a$b\r", "Model: lab/m")
            person.says("in")
            person.does("/logout lab\r", "Removed the login")
            assert "!a$b" not in person.seen
    assert pi_file(machine, "auth.json") == {}


@pytest.mark.parametrize("options", [(), ("-w", "app")], ids=["own box", "shared box"])
def test_in_a_box_a_login_and_settings_last_and_the_hosts_pi_is_untouched(machine, options):
    machine.write(config(machine, "workspaces/app.yaml"), f"projects: [{machine.project}]\nstopAfterLastSession: 0s")
    with ScriptedModel(key=KEY) as model:
        (pi := Pi(machine)).use(model, apiKey=None, models=[{"id": "m"}, {"id": "deep", "reasoning": True}])
        before = {path.name: path.read_text() for path in pi.folder.glob("*.json")}
        with Person(machine, TINNY, "pie", *options) as person:
            person.does("/login lab\r", "API key (Escape cancels)")
            person.does(f"{KEY}\r", "next start")
            person.does("/settings hide\r", "Hide thinking")
            person.does("\r", "true")
            person.closes_list()
            person.quits()
        with Person(machine, TINNY, "pie", *options) as person:
            person.does("/model dee\r", "lab/deep")
            person.does(CTRL_S, "Default model: lab/deep")
            person.does("/thinking high\r", "Thinking level: high")
            person.says("in")
            assert "\n hm " not in person.shown()
            person.does("/copy\r", "[y/N]")
            person.does("y", "Copied")
            assert "\x1b]52;c;aW4=\x07" in person.seen
            person.quits()
        assert model.requests[-1].body["reasoning_effort"] == "high"
        machine.tinny("pie", *options, "-p", "SAY: again")
        assert model.requests[-1].body["model"] == "deep"
    assert {path.name: path.read_text() for path in pi.folder.glob("*.json")} == before


def test_outside_a_box_copy_and_share_use_the_users_programs(machine, model):
    machine.write(machine.folder / "bin/pbcopy", f"#!/bin/sh\ncat > {machine.folder}/copied\n", 0o755)
    gh = f'#!/bin/sh\ncp "$4" {machine.folder}/gist; echo https://gist.example.test/1a\n'
    machine.write(machine.folder / "bin/gh", gh, 0o755)
    machine.env["PATH"] = f"{machine.folder}/bin:{machine.env['PATH']}"
    with Person(machine, TINNY, "pie", "--no-box") as person:
        person.says("one")
        person.does("/copy\r", "Copied to the clipboard")
        person.does("/share\r", "Upload the whole session")
        person.does("\r", "Not shared")
        assert not (machine.folder / "gist").exists()
        person.does("/share\r", "Upload the whole session")
        person.does(f"{DOWN}\r", "gist.example.test/1a")
    assert (machine.folder / "copied").read_text() == "one" and "<html" in (machine.folder / "gist").read_text()
