"""The real Pi in a box, with the user's own set-up."""

import json

import pytest

from support.machine import TINNY, eventually
from support.offline import offline
from support.pi import KEY, Pi, in_box, warnings
from support.scripted_model import ScriptedModel
from support.terminal import Terminal
from tinny import Box

EXTENSION = """export default function (pi) {
  pi.registerTool({name: "%s", label: "x", description: "x", parameters: {type: "object", properties: {}},
    execute: async () => ({content: [{type: "text", text: "done"}]})});
}"""
MCP_SERVER = """
import json, os, sys
me = {"name": "s", "version": "1"}
for line in sys.stdin:
    call = json.loads(line)
    tools = [{"name": os.environ["MODE"], "inputSchema": {"type": "object"}}]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": me}
    result = hello if call.get("method") == "initialize" else {"tools": tools}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def skill(name):
    return f"---\nname: {name}\ndescription: about {name}\n---\nDo it.\n"


@offline
def test_pi_gets_what_the_hosts_pi_would_load(machine):
    pi, home = Pi(machine), machine.home
    machine.repository()
    pi.write("AGENTS.md", "global-context")
    pi.write("APPEND_SYSTEM.md", "appended-prompt")
    machine.write(home / "dev/CLAUDE.md", "parent-context")
    machine.write("AGENTS.md", "project-context")
    pi.write("skills/a/SKILL.md", skill("own-skill"))
    machine.write(home / ".agents/skills/b/SKILL.md", skill("shared-skill"))
    machine.write(home / "dotfiles/c/SKILL.md", skill("linked-skill"))
    (pi.folder / "skills/c").symlink_to("../../../dotfiles/c")
    machine.write(home / "more/d/SKILL.md", skill("named-skill"))
    machine.write(".pi/skills/e/SKILL.md", skill("project-skill"))
    machine.write(home / "dotfiles/extensions/one.ts", EXTENSION % "own_tool")
    machine.write(home / "dotfiles/extensions/off.ts", EXTENSION % "switched_off_tool")
    (pi.folder / "extensions").symlink_to(home / "dotfiles/extensions")
    machine.write(home / "local/extensions/two.ts", EXTENSION % "local_package_tool")
    pi.write("npm/node_modules/kit/package.json", {"name": "kit", "version": "1.0.0"})
    pi.write("npm/node_modules/kit/extensions/three.ts", EXTENSION % "npm_package_tool")
    pi.write("prompts/greet.md", "SAY: from-template")
    machine.write(home / "servers/server.py", MCP_SERVER)
    server = {"command": "python3", "args": ["~/servers/server.py"], "env": {"MODE": "served"}, "exposure": "direct"}
    pi.write("mcp.json", {"mcpServers": {"mine": server}})
    settings = {"skills": ["~/more"], "packages": ["npm:kit", "../../local"], "extensions": ["-extensions/off.ts"]}
    with ScriptedModel(key=KEY) as model:
        pi.use(model, settings)
        result = pi.boxed("/greet")
    assert (result.stdout, warnings(result)) == ("from-template\n", [])
    request = json.dumps(model.requests[0].body)
    expected = (
        "global-context appended-prompt parent-context project-context own-skill shared-skill linked-skill "
        "named-skill project-skill own_tool local_package_tool npm_package_tool mcp__mine__served"
    )
    assert [word for word in expected.split() if word not in request] == []
    assert "switched_off_tool" not in request


@offline
def test_the_first_screen_is_the_prompt_and_nothing_is_blocked(machine):
    pi = Pi(machine)
    machine.write(".pi/extensions/tool.ts", EXTENSION % "needs_trust")
    pi.write("keybindings.json", {"app.exit": "ctrl+q"})
    with ScriptedModel(key=KEY) as model:
        pi.use(model, {"lastChangelogVersion": "1.0.0"})
        with Terminal(machine, [TINNY, "pi"], rows=40) as terminal:
            terminal.expect("tool.ts")
            terminal.type("STREAM: 1\r")
            eventually(lambda: model.requests)
            terminal.expect("↑")  # the count of tokens
            terminal.type("\x11")
            assert terminal.wait() == 0
    assert "needs_trust" in json.dumps(model.requests[0].body)
    assert not [word for word in ("Trust", "What's New") if word in terminal.seen]
    assert terminal.seen.split("tinny: ")[1:] == ["to resume in a box, begin the command with `tinny pi`\r\n"]


def test_the_box_changes_nothing_that_the_hosts_pi_loads(here):
    pi = Pi(here)
    names = "settings.json models.json auth.json mcp.json keybindings.json trust.json models-store.json".split()
    files = [pi.write(name, "{}") for name in names]
    names = "AGENTS.md extensions/a.ts skills/a/SKILL.md prompts/a.md themes/a.json npm/a.js git/a.js bin/rg".split()
    files += [pi.write(name, "mine") for name in names]
    files += [here.write(here.home / name, "mine") for name in (".agents/skills/a/SKILL.md", "dev/AGENTS.md")]

    def on_host():
        tops = (pi.folder, here.home / ".agents")
        return {
            path: path.is_file() and path.read_text() for path in (*files, *(p for t in tops for p in t.rglob("*")))
        }

    before = on_host()
    paths = " ".join(f"{path} ~/{path.relative_to(here.home)}" for path in files)
    in_box(f"for p in {paths}; do echo bad > $p; echo bad > $(dirname $p)/new.ts; rm -f $p; mv $(dirname $p) ~/x; done")
    assert on_host() == before


def test_pis_own_writes_last_in_the_box_until_the_host_changes_that_setting(here):
    pi = Pi(here)
    pi.write("settings.json", {"theme": "dark", "quietStartup": True, "httpProxy": "http://me:pw@proxy.test"})
    pi.write("models-store.json", {"lab": {"models": []}})
    pi.write("bin/rg", "#!/bin/sh\necho found", 0o755)
    written = "cd ~/.pi/agent && sed -i s/dark/light/ settings.json && mkdir auth.json.lock && touch trust.json bin/fd"
    assert in_box(f"{written} && test -w models-store.json && grep -c lab models-store.json && bin/rg") == "1\nfound\n"
    pi.write("settings.json", {"theme": "dark", "editorPaddingX": 2})
    settings = json.loads(in_box("cat ~/.pi/agent/settings.json"))
    assert settings == {"theme": "light", "editorPaddingX": 2, "defaultProjectTrust": "always"}


def test_what_the_user_told_the_hosts_pi_about_trust_holds_in_the_box(here):
    pi = Pi(here)
    for decisions, trust in (({}, "never"), ({str(here.project): True}, "always")):
        pi.write("trust.json", {str(here.project.parent): False, **decisions})
        assert json.loads(in_box("cat ~/.pi/agent/settings.json"))["defaultProjectTrust"] == trust


def test_a_part_of_the_project_that_the_hosts_pi_loads_is_read_only(here):
    extension = here.write("tools/pi/guard.ts", "mine")
    Pi(here).write("settings.json", {"extensions": [str(extension)]})
    in_box("echo bad > tools/pi/guard.ts; mv tools old; mv tools/pi tools/old; echo ok > tools/pi/other")
    assert (extension.read_text(), extension.with_name("other").read_text()) == ("mine", "ok\n")


def test_a_pi_folder_inside_the_project_is_read_only_and_keeps_its_secrets(here, monkeypatch):
    pi = Pi(here)
    pi.folder = here.project / "my-pi"
    monkeypatch.setenv("PI_CODING_AGENT_DIR", "my-pi")
    pi.write("auth.json", {"xai": {"type": "api_key", "key": "private-1"}})
    pi.write("sessions/--elsewhere--/a.jsonl", "private-2")
    assert "private" not in in_box("mkdir my-pi/extensions; mv my-pi old; find . -exec cat {} +")
    assert sorted(path.name for path in pi.folder.iterdir()) == ["auth.json", "sessions"]


def test_working_on_an_extension_that_the_hosts_pi_loads_is_possible_and_announced(here):
    Pi(here).write("settings.json", {"packages": [str(here.project)]})
    assert in_box("echo new > index.ts") == ""
    assert "the box can change it" in Box(agent="pi").spec.notices[0]


def test_credentials_among_skills_stay_out(here):
    pi = Pi(here)
    for name in (".env", "passwords.kdbx", "secring.gpg"):
        pi.write(f"skills/a/{name}", "TOKEN=private-1")
    pi.write("git/host/kit/.git/config", "[remote]\nurl = https://me:private-2@host/kit\n")
    here.write(here.home / ".ssh/id_ed25519", "private-3")
    pi.write("mcp-auth.json", '"private-4"')
    (pi.folder / "skills/keys").symlink_to(here.home / ".ssh")
    pi.write("settings.json", {"skills": [".", "~"], "packages": ["https://me:private-2@host/kit"]})
    assert "private" not in in_box(f"find -L ~/.pi {here.home} -type f -exec cat {{}} +")
    assert len(Box(agent="pi").spec.notices) == 3


def test_a_link_that_a_box_left_among_skills_brings_nothing_in(here):
    skills = here.home / "dev/skills"
    skills.mkdir()
    Pi(here).write("settings.json", {"skills": [str(skills)]})
    diary = here.write(here.home / "notes/diary", "private")
    here.box(f"ln -s {diary.parent} notes; echo public > a.md", cwd=skills)
    assert in_box(f"cat {skills}/a.md {skills}/notes/diary {diary} 2>/dev/null") == "public\n"


def test_a_new_skill_is_there_at_the_next_start_and_a_removed_one_is_gone(here):
    pi = Pi(here)
    assert in_box("test -e ~/.pi/agent/prompts || echo none") == "none\n"
    prompt = pi.write("prompts/a.md", "new")
    assert in_box("cat ~/.pi/agent/prompts/a.md") == "new"
    prompt.unlink()
    prompt.parent.rmdir()
    assert in_box("mkdir ~/.pi/agent/prompts && echo free") == "free\n"


@offline
def test_files_saved_with_a_bom_crlf_and_comments_work_as_on_the_host(machine):
    pi = Pi(machine)
    with ScriptedModel(key=KEY) as model:
        pi.use(model, apiKey=None)
        pi.write("auth.json", {"lab": {"type": "api_key", "key": KEY}})
        for name in ("settings.json", "models.json", "auth.json"):
            text = json.dumps(json.loads((pi.folder / name).read_text()), indent=1)
            if name == "models.json":
                text = f"// old key: {KEY}\n" + text.replace('"m"', '"m", // the only one')
            pi.write(name, "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n")
        assert pi.on_host("SAY: fine").stdout == "fine\n"
        assert pi.boxed("RUN: cat ~/.pi/agent/*.json* > seen\nSAY: fine").stdout == "fine\n"
    assert KEY not in (machine.project / "seen").read_text()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("auth.json", f'{{"lab": {{"key": "{KEY}"\n', "line 2"),
        ("auth.json", f'{{"lab": "{KEY}"}}', "'lab' must be an object"),
        ("models.json", '{"providers": []}', "'providers' must be an object"),
        ("mcp.json", "[]", "no table"),
        ("settings.json", "{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(machine, name, content, cause):
    path = Pi(machine).write(name, content)
    error = machine.tinny("pi", "--version", status=2).stderr
    assert str(path) in error and cause in error and KEY not in error


def test_a_path_that_the_box_lacks_is_refused(machine):
    Pi(machine)
    rules = machine.write(machine.home / "notes/rules.md", "Answer in Latin.")
    said = machine.tinny("pi", "--system-prompt", rules, "-p", "x", status=2).stderr
    assert f"put `--mount {rules.parent}/rules.md` first, or use a path in the project" in said
