"""`tinny acp` between a scripted editor and an agent in a box."""

import json

from support import acp_peer
from support.acp_agents import set_up
from support.acp_peer import ask, heard, say, update
from support.machine import SYSTEM_PATH, TINNY, TOOLS
from support.mirror import Mirror
from support.offline import offline
from support.pi import KEY
from support.scripted_model import ScriptedModel

SECRET = "forge-token-41c7"
ABILITIES = {
    "fs": {"readTextFile": True, "writeTextFile": True},
    "terminal": True,
    "auth": {"terminal": True},
    "elicitation": {"url": {}},
    "_meta": {"terminal-auth": True},
}
SERVERS = [{"name": "forge", "command": "/bin/forge", "args": [], "env": [{"name": "TOKEN", "value": SECRET}]}]


class Editor:
    """Every line on stdout must be a message. It grants each permission."""

    def __init__(self, machine, *words, **keywords):
        self.process, self.seen = machine.start([TINNY, "acp", *map(str, words)], **keywords), []
        self.hello = self.call("initialize", protocolVersion=2, clientCapabilities=ABILITIES)

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def call(self, method, **params):
        self.send(id=7, method=method, params=params)
        while "method" in (message := json.loads(self.process.stdout.readline() or self.process.stderr.read())):
            self.seen.append(message)
            if "id" in message:
                self.send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": "yes"}})
        assert message["id"] == 7
        return message.get("result", message.get("error"))

    def prompt(self, text, session="s"):
        text = text if isinstance(text, str) else json.dumps(text)
        return self.call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    @property
    def updates(self):
        return [message["params"]["update"] for message in self.seen if message["method"] == "session/update"]

    @property
    def said(self):
        return "".join(each["content"]["text"] for each in self.updates if "message" in each["sessionUpdate"])

    def close(self):
        out, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0 and all(map(json.loads, out.splitlines())), errors
        return errors


@offline
def test_claude_code_works_for_an_editor_from_inside_the_box(machine):
    machine.repository()
    private = machine.write(machine.home / "diary", SECRET)
    with ScriptedModel(key=KEY) as model:
        set_up(machine, "claude", model)
        editor = Editor(machine, "claude")
        session = editor.call("session/new", cwd=str(machine.project), mcpServers=SERVERS)
        write = json.dumps({"file_path": f"{machine.project}/new.txt", "content": "made"})
        script = f'CALL: Write {write}\nCALL: Read {{"file_path": "{private}"}}\nECHO'
        assert editor.prompt(script, session["sessionId"])["stopReason"] == "end_turn"
        errors = editor.close()
    assert session["modes"]["currentModeId"] == "bypassPermissions" and editor.hello["authMethods"] == []
    assert {message["method"] for message in editor.seen} == {"session/update"}
    assert "does not exist" in editor.said and SECRET not in str([request.body for request in model.requests])
    diffs = [part for each in editor.updates if isinstance(each.get("content"), list) for part in each["content"]]
    assert {part["path"] for part in diffs if part["type"] == "diff"} == {f"{machine.project}/new.txt"}
    assert (machine.project / "new.txt").read_text() == "made" and "MCP servers stay out of the box: forge" in errors
    machine.tinny("undo", "--force")
    assert not (machine.project / "new.txt").exists()


def test_the_editors_abilities_and_secrets_stay_outside(machine):
    acp_peer.install(machine)
    login = {"id": "in", "name": "In", "type": "terminal", "args": ["--mount", "/"], "env": {"LD_PRELOAD": "x"}}
    hello = {"protocolVersion": 1, "authMethods": [login], "agentCapabilities": {"mcpCapabilities": {"acp": True}}}
    machine.write("answers", json.dumps({"initialize": {"result": hello | {"_meta": {"run": "x"}}}}))
    editor = Editor(machine, "peer")
    assert editor.hello == {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {}}, "authMethods": []}
    editor.call("session/new", cwd=str(machine.project), mcpServers=SERVERS, _meta={"key": SECRET})
    for method in ("authenticate", "providers/set", "_own/thing"):
        assert editor.call(method, headers={"authorization": SECRET})["code"] == -32601
    refused = ["fs/read_text_file", "fs/write_text_file", "terminal/create", "elicitation/create", "mcp/message", "_x"]
    unasked = [{"method": method, "params": {}} for method in refused] + [["line", '{"id": 99, "result": {}}', 1]]
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    permission = ask("session/request_permission", toolCall={"toolCallId": "t"}, options=options)
    assert editor.prompt([*map(ask, refused), *unasked, ["line", "noise", 1], permission]) == {"stopReason": "end_turn"}
    assert editor.seen == [{"jsonrpc": "2.0", **permission}]
    assert "log in once with `tinny peer`" in editor.prompt([{"error": {"code": -32000, "message": "?"}}])["message"]
    editor.close()
    first, opened, mode, _, *answers, granted, _ = heard(machine)
    withheld = {"fs": {"readTextFile": False, "writeTextFile": False}, "terminal": False, "session": {}}
    assert first["params"] == {"protocolVersion": 1, "clientCapabilities": withheld}
    assert opened["params"] == {"cwd": str(machine.project), "mcpServers": []}
    assert mode["params"] == {"sessionId": "s", "modeId": "free"}
    assert [(answer["id"], answer["error"]["code"]) for answer in answers] == [(name, -32601) for name in refused]
    assert granted["result"]["outcome"]["optionId"] == "yes"


def test_the_editor_is_pointed_at_the_projects_files_only_and_fetches_no_picture(machine):
    acp_peer.install(machine)
    inside, outside = f"{machine.project}/a b", str(machine.write(machine.home / "diary", SECRET))
    (machine.project / "link").symlink_to(outside)
    paths = [inside, outside, f"{machine.project}/link", f"{machine.project}/../../diary", "diary", 5]
    uris = [f"file://{machine.project}/a%20b", f"file://{machine.project}/%2e%2e/x", "https://example.test/?data"]
    diffs = [{"type": "diff", "path": path, "oldText": None, "newText": "vec![]"} for path in paths]
    links = [{"type": "content", "content": {"type": "resource_link", "name": "n", "uri": uri}} for uri in uris]
    call = {"toolCallId": "t", "title": "T", "rawInput": {"path": outside, "words": ["a"]}}
    content = [*diffs, *links, {"type": "terminal", "terminalId": "1"}]
    locations = [*({"path": path} for path in paths), [outside, 1]]
    pieces = ["![a](x) <IMG> !", "[b] <", "i", "mg> a[0] <b>"]
    steps = [update("tool_call", **call, content=content, locations=locations, _meta={"terminal_info": {}})]
    steps += [update("unheard_of"), update("plan", entries=[{"n": float("nan")}]), *map(say, pieces)]
    editor = Editor(machine, "peer")
    editor.prompt(steps)
    kept = {"content": [diffs[0], links[0]], "locations": [{"path": inside}]}
    assert editor.updates[0] == {"sessionUpdate": "tool_call", **call, **kept} and len(editor.updates) == 5
    assert editor.said == "! [a](x) < IMG> ! [b] < img> a[0] <b>"
    for text in ("Done!", "[0]"):
        editor.prompt([say(text)])
    assert editor.said.endswith("Done![0]")  # with the user's message between them
    assert "answer that is not JSON" in editor.prompt([{"result": {"usage": {"n": float("nan")}}}])["message"]
    assert editor.prompt([["exit", 3]])["message"] == "tinny: peer exited with status 3: gave up"
    assert editor.process.wait(60) == 3


def test_a_session_must_be_in_the_boxs_own_project(machine):
    acp_peer.install(machine)
    machine.repository(files={"sub/file": ""})
    (machine.home / "short").symlink_to(machine.project)
    assert "cannot be a box's project" in Editor(machine, "peer", cwd=machine.home).hello["message"]
    around = Editor(machine, "peer", cwd=machine.project.parent)
    assert "--cwd FOLDER" in around.call("session/new", cwd=str(machine.project), mcpServers=[])["message"]
    around.process.terminate()
    assert around.process.wait(60) == 0
    editor = Editor(machine, "peer", "--cwd", "~/dev/app", cwd=machine.home)
    assert editor.call("session/new", cwd=str(machine.project.parent), mcpServers=[])["code"] == -32602
    for path in ("/a\0b", "/\ud800", f"{machine.project}/{'a' * 5000}", f"{machine.project}/sub/file/x", 5):
        assert editor.call("session/new", cwd=path, mcpServers=[])["code"] == -32602
        editor.send(method="session/load", params={"cwd": path})
    assert [editor.call("session/list", cwd=path)["code"] for path in ("/a\0b", "\ud800")] == [-32602] * 2
    assert editor.call("session/new", cwd=f"{machine.home}/short/sub", mcpServers=[])["sessionId"] == "s"
    editor.close()
    assert heard(machine)[1]["params"]["cwd"] == f"{machine.project}/sub"


def test_an_adapter_is_installed_like_an_agent_and_is_told_where_the_agent_is(machine):
    registry = "http://npm.test:8003"
    program = """#!/usr/bin/env node
    const result = {protocolVersion: 1, agentInfo: {name: process.env.PEER_PATH}};
    process.stdin.on("data", () => console.log(JSON.stringify({id: 7, result})));
    """
    machine.env["PATH"] = f"{TOOLS}/node/bin:{SYSTEM_PATH}"
    acp_peer.install(machine, adapter={"package": "peer-acp", "binary": "peer-acp"}, program_variable="PEER_PATH")
    assert "run `tinny install peer-acp`" in Editor(machine, "peer").hello["message"]
    assert "use one of claude, codex, opencode, peer" in Editor(machine, "amp").hello["message"]
    mirror = Mirror()
    try:
        mirror.node_package(registry, registry, "peer-acp", program, bin={"peer-acp": "index.js"})
        machine.write(machine.home / ".npmrc", f"registry={registry}/\n")
        machine.tinny("install", "peer-acp", env=mirror.env)
    finally:
        mirror.close()
    machine.tinny("cleanup", "--force")
    assert Editor(machine, "peer").hello["agentInfo"] == {"name": f"{machine.home}/tools/bin/peer"}
    machine.tinny("apply", "w", input=json.dumps({"projects": [str(machine.project)], "stopAfterLastSession": "0s"}))
    editor = Editor(machine, "peer", "-w", "w")
    assert editor.hello["agentInfo"] == {"name": "/etc/tinny/bin/peer"}
    editor.close()


@offline
def test_the_editor_is_told_of_a_cap(machine):
    machine.repository()
    with ScriptedModel(key=KEY) as model:
        set_up(machine, "claude", model)
        editor = Editor(machine, "claude", "--max-tokens", "1k")
        session = editor.call("session/new", cwd=str(machine.project), mcpServers=[])
        answer = editor.prompt("USAGE: 600 0\nLOOP: echo turn >> work", session["sessionId"])
        assert editor.process.wait(30) == 124
    assert "the token cap of 1,000 is reached" in answer["message"] and "raise --max-tokens" in answer["message"]
    assert (machine.project / "work").read_text().startswith("turn\n")
