"""Pi's own example extensions, unmodified. Each story must hold for pie and for the real `pi --mode rpc`."""

import json
import re
from pathlib import Path

import pytest

from support.machine import TINNY
from support.offline import offline
from support.pi_examples import EXAMPLES, PACKAGE, Visitor, example_names, loading, text_of
from support.pie_runs import PIE, configure, real_pi
from support.scripted_model import ScriptedModel

STORIES = {}
IN_A_BOX = "file-trigger"  # it watches a fixed path in /tmp
NEED_A_SCREEN = (
    "border-status-editor custom-footer custom-header doom-overlay github-issue-autocomplete handoff interactive-shell "
    "modal-editor overlay-qa-tests overlay-test qna question questionnaire rainbow-editor snake space-invaders "
    "summarize tic-tac-toe tools working-message-test"
).split()
REFUSED = "custom-provider-anthropic custom-provider-gitlab-duo gondolin jev-router".split()


def story(names, *words):
    """One start of Node, with these examples. The story checks a result of each."""
    return lambda tell: STORIES.setdefault(tell.__name__, (tell, names.split(), words))


def system_prompt(model):
    return text_of(model.requests[-1].body["messages"][0]["content"])


def last_said(model):
    return [text_of(each["content"]) for each in model.requests[-1].body["messages"] if each["role"] == "user"][-1]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1].body["tools"]}


@story(
    "hello dynamic-tools todo truncated-tool structured-output bash-spawn-hook tool-override "
    "permission-gate protected-paths subagent with-deps reload-runtime shutdown-command"
)
def tools(user, machine, model):
    assert user.call("hello", name="Ada") == "Hello, Ada!" and user.result()["details"] == {"greeted": "Ada"}
    assert user.call("echo_session", message="hi") == "[session] hi"
    user.command("/add-echo-tool shout")
    assert user.call("shout", message="hi") == "[shout] hi"
    assert user.call("todo", action="add", text="water") == "Added todo #1: water"
    assert user.call("rg", pattern="hello", path="README.md").strip() == "1:hello"
    assert user.call("parse_duration", duration="2m") == "2m = 120000 milliseconds"
    assert "Invalid duration" in user.call("parse_duration", duration="soon") and user.result()["isError"]
    asked = len(model.requests)
    assert user.call("structured_output", headline="Done", summary="", actionItems=[]).endswith("output: Done")
    assert len(model.requests) == asked + 1  # the tool ends the run

    assert user.call("bash", command="echo hook=$PI_SPAWN_HOOK").strip() == "hook=1"
    assert user.call("read", path=".env").startswith('Access denied: ".env"')
    assert "BLOCKED" in user.command("/read-log")[0]
    assert user.call("write", path=".env", content="x") == 'Path ".env" is protected'
    assert not (machine.project / ".env").exists()
    doomed = machine.write("doomed/file", "")
    user.answers["⚠️ Dangerous"] = "No"
    assert user.call("bash", command="rm -r doomed") == "Blocked by user" and doomed.exists()
    user.answers["⚠️ Dangerous"] = "Yes"
    user.call("bash", command="rm -r doomed")
    assert not doomed.exists()
    machine.write("tinny.py", "raise SystemExit('the project was imported')")
    assert user.call("subagent", agent="scout", task="\nSAY: found it") == "found it"

    user.command("/reload-runtime")
    assert user.call("todo", action="list") == "[ ] #1: water"  # rebuilt from the session
    assert "shout" not in offered(model)
    assert user.call("deploy_and_exit", environment="lab") == "Done! Shutdown requested."
    assert text_of(user.since("tool_execution_update")[0]["partialResult"]["content"]) == "Deploying to lab..."
    assert user.process.wait(30) == 0


@story(
    "prompt-customizer claude-rules pirate inline-bash input-transform input-transform-streaming dynamic-resources "
    "commands provider-payload debug-provider send-user-message bookmark session-name entry-renderer message-renderer "
    "built-in-tool-renderer trigger-compact"
)
def prompts(user, machine, model):
    user.say("?quick what is !{echo 6 times 7}")
    assert last_said(model) == "Respond briefly in 1-2 sentences: what is 6 times 7"
    assert "- .claude/rules/style.md" in system_prompt(model)
    assert "<tool_guidance>\n- Use `read` for file contents" in system_prompt(model)
    log = (machine.project / ".pi/provider-payload.log").read_text()
    assert "what is 6 times 7" in log and "[200] {" in log
    assert user.command("ping") == ["pong"]
    machine.write("README.md", "more\n")
    user.command("/pirate")
    user.say("show the diff")
    assert "PIRATE MODE" in system_prompt(model) and "README.md | 2 +-" in last_said(model)
    assert user.call("read", path="README.md").strip() == "more"

    user.answers |= {"Available Commands": "/pirate - Toggle", "pirate": True}
    assert user.command("/commands") == [str(EXAMPLES / "pirate.ts")]
    assert "/dynamic" in " ".join(user.shown("select", "options")[0]) and "dynamic-resources" in system_prompt(model)

    user.command("/debug-provider on")
    user.command("/ask SAY: asked")
    user.settle()
    assert user.data("get_last_assistant_text") == {"text": "asked"}
    assert "asked" in json.dumps(user.entries("custom")[-1]["data"]["events"])
    user.command("/bookmark here")
    assert user.command("/unbookmark") == ["Removed bookmark: here"]
    assert [entry.get("label") for entry in user.entries("label")] == ["here", None]
    user.command("/session-name Voyage")
    assert user.command("/session-name") == ["Session: Voyage"] and user.data("get_state")["sessionName"] == "Voyage"
    user.command("/status-card green")
    assert user.entries("custom")[-1]["data"]["message"] == "green"
    user.command("/status warn low")
    assert [(each["content"], each["details"]["level"]) for each in user.entries("custom_message")] == [("low", "warn")]
    user.command("/trigger-compact keep the sums")
    user.wait_for("Compaction completed")
    assert user.entries("compaction") and any("keep the sums" in json.dumps(each.body) for each in model.requests)


@story(
    "rpc-demo event-bus widget-placement status-line system-prompt-header titlebar-spinner model-status notify "
    "timed-confirm hidden-thinking-label working-indicator preset plan-mode minimal-mode",
    *("--preset", "careful"),
)
def screen(user, machine, model):
    user.do("get_state")
    assert "Event from event-bus-example: Session started" in user.notices()
    assert ["Below editor widget"] in user.shown("setWidget", "widgetLines")
    assert "belowEditor" in user.shown("setWidget", "widgetPlacement")
    state = user.data("get_state")
    assert (state["model"]["id"], state["thinkingLevel"]) == ("deep", "high")
    user.say("SLEEP: 0.3\nSAY: hi")
    assert system_prompt(model).endswith("Go slowly.") and offered(model) == {"read", "bash", "write"}
    assert {"Turn 1 running...", "✓ Turn 1 complete", f"System: {len(system_prompt(model))} chars"} <= {
        *user.statuses()
    }
    assert "⠋ π - app" in user.shown("setTitle", "title")
    user.do("set_model", provider="lab", modelId="m")
    user.wait_for("Model: lab/m")

    assert user.command("/emit ahoy") == ["Event from /emit command: ahoy"]
    user.answers |= {"Enter a value": "seven", "Edit some text": "a\nb", "Pick an option": "Option B"}
    assert user.command("/rpc-input") == ["You entered: seven"]
    assert user.command("/rpc-editor") == ["Editor submitted (2 lines)"]
    user.command("/rpc-prefill")
    assert user.shown("set_editor_text", "text") == ["This text was set by the rpc-demo extension."]
    assert user.command("/timed-select") == ["Selected: Option B"] and user.shown("select", "timeout") == [10_000]
    assert user.command("/thinking-label Hm") == ["Hidden thinking label set to: Hm"]
    user.command("/working-indicator dot")
    assert user.statuses() == ["Indicator: static dot"]

    user.call("write", path="note", content="kept")
    user.command("/plan")
    user.say("look around")
    assert last_said(model).startswith("[PLAN MODE ACTIVE]") and "write" not in offered(model)
    user.data("follow_up", message="RUN: rm note")
    user.say("go on")
    assert text_of(user.result()["content"]).startswith("Plan mode: command blocked")
    assert (machine.project / "note").read_text() == "kept"
    assert user.close() == 0 and "777;notify;Pi;Ready for input" in user.process.stderr.read()


@story("git-checkpoint confirm-destructive dirty-repo-guard git-merge-and-resolve auto-commit-on-exit")
def git(user, machine, model):
    readme = machine.write("README.md", "draft\n")
    user.answers |= {"Clear session?": False, "You have 1 uncommitted": "No, let me commit first"}
    assert user.do("new_session") == {"cancelled": True} and user.notices() == ["Clear cancelled"]
    user.answers["Clear session?"] = True
    assert user.do("new_session") == {"cancelled": True} and user.notices() == ["Commit your changes first"]

    user.do("prompt", message="RUN: true\nRUN: git checkout README.md; echo waiting; sleep 60")
    while "waiting" not in json.dumps(user.until("tool_execution_update")["partialResult"]):
        pass
    first = next(entry for entry in user.entries("message") if entry["message"]["role"] == "assistant")
    user.answers |= {"Restore code state?": "Yes, restore code to that point", "Fork from": "No"}
    assert readme.read_text() == "hello\n"
    assert user.do("fork", entryId=first["id"])["cancelled"] and readme.read_text() == "draft\n"
    user.do("abort")

    machine.git("commit", "-qam", "ours")
    machine.git("checkout", "-qb", "other", "HEAD^")
    machine.write("README.md", "theirs\n")
    machine.git("commit", "-qam", "theirs")
    machine.git("merge", "main", status=1)
    gone = machine.write("../resolve", f"#!/bin/sh\necho merged >{readme}; git add README.md\n", 0o755)
    user.do("prompt", message="SAY: one")
    while "Resolve these conflicts" not in json.dumps(user.until("message_end")):
        pass
    machine.host(gone)  # or it would ask for ever
    user.settle()
    assert "README.md:1-5 (ours 2, theirs 4)" in last_said(model)
    user.say("SAY: Merge the two")
    assert user.close() == 0 and machine.git("log", "-1", "--format=%s") == "[pi] Merge the two"


@story("ssh project-trust custom-compaction mac-system-theme", "--ssh", "lab:/")
def outside(user, machine, model):
    assert "review" not in {command["name"] for command in user.do("get_commands")["commands"]}
    assert f"project-trust example loaded after trust resolution in {machine.project}" in user.notices()
    assert user.call("bash", command="echo $FAR_HOST").strip() == "lab"
    assert user.do("bash", command="echo $FAR_HOST")["output"].strip() == "lab"
    user.say("SAY: more")
    assert user.do("compact")["summary"] == "ok" and "gemini-2.5-flash" in model.requests[-1].path
    assert user.entries("compaction")[0]["fromHook"]
    assert "dark mode" in (machine.home / "asked").read_text()
    assert user.close() == 0 and f"project_trust fired for {machine.project} (mode: rpc" in user.process.stderr.read()


def prepare(machine, model):
    """All that the examples look for. `ssh` and `osascript` are stand-ins."""
    configure(machine, model, compaction={"keepRecentTokens": 1})
    agent = machine.home / ".pi/agent"
    models = json.loads((agent / "models.json").read_text())
    models["providers"]["google"] = {"baseUrl": f"{model.url}/v1beta", "apiKey": "key"}
    preset = {"provider": "lab", "model": "deep", "thinkingLevel": "high", "instructions": "Go slowly."}
    machine.write(agent / "models.json", json.dumps(models))
    machine.write(agent / "presets.json", json.dumps({"careful": preset | {"tools": ["read", "bash", "write"]}}))
    machine.write(agent / "agents/scout.md", "---\nname: scout\ndescription: Looks around\n---\nLook.\n")
    machine.write(machine.home / ".profile", "")
    machine.write(machine.home / "bin/ssh", '#!/bin/sh\nFAR_HOST=$1 exec sh -c "$2"\n', 0o755)
    machine.write(machine.home / "bin/osascript", '#!/bin/sh\necho "$@" >~/asked\n', 0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
    machine.env["NODE_PATH"] = str(PACKAGE / "node_modules")
    files = {"README.md": "hello\n", ".claude/rules/style.md": "", ".pi/prompts/review.md": "Review."}
    machine.repository(files=files)


@pytest.mark.parametrize("program", ["pie", "pi"])
@pytest.mark.parametrize("name", STORIES)
@offline
def test_story(machine, name, program):
    tell, names, words = STORIES[name]
    with ScriptedModel() as model:
        prepare(machine, model)
        user = Visitor(machine, PIE if program == "pie" else real_pi(), *loading(names), *words)
        tell(user, machine, model)
        assert not user.errors()


@offline
def test_a_watcher_starts_a_run_in_a_box(machine):
    ready = 'import fs from "node:fs"; export default () => fs.writeFileSync("/tmp/agent-trigger.txt", "");'
    with ScriptedModel() as model:
        prepare(machine, model)
        user = Visitor(machine, [TINNY, "pie"], "-e", str(machine.write("ready.js", ready)), *loading([IN_A_BOX]))
        user.do("bash", command="echo wake up >/tmp/agent-trigger.txt")
        user.settle()
        assert last_said(model) == "External trigger: wake up" and not user.errors() and user.close() == 0


@offline
def test_the_rest_load_and_do_no_harm_or_say_what_they_lack(machine):
    with ScriptedModel() as model:
        prepare(machine, model)
        user = Visitor(machine, PIE, *loading(NEED_A_SCREEN + REFUSED))
        assert "UI not available" in user.call("question", question="Which?", options=[])
        assert "requires interactive mode" in user.command("/snake")[0]
        assert user.call("tic_tac_toe", action="play") == "It is not your turn."
    assert {Path(error["extensionPath"]).relative_to(EXAMPLES).parts[0] for error in user.errors()} == {
        "jev-router.ts" if name == "jev-router" else name for name in REFUSED
    }


def test_the_manual_counts_what_was_checked():
    checked = [IN_A_BOX, *(name for _, names, _ in STORIES.values() for name in names)]
    assert sorted(checked + NEED_A_SCREEN + REFUSED) == sorted(example_names())
    page = (Path(__file__).parents[2] / "docs/pie-typescript.md").read_text()
    assert f"**{len(checked)} of the {len(example_names())}**" in page
    assert {*NEED_A_SCREEN, *REFUSED} <= set(re.findall("`(.+?)`", page))
