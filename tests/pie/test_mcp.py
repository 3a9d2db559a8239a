"""pie with real MCP servers, on stdio and on HTTP."""

import asyncio
import json
import sys
from pathlib import Path

from support.machine import eventually
from support.pie_runs import PIE
from support.servers import Authority
from tinny.pie.context.settings import Settings
from tinny.pie.mcp.config import Server, read_servers
from tinny.pie.sdk import Agent, Options, text_of

SERVER = [sys.executable, "-P", str(Path(__file__).parents[1] / "support/mcp_server.py")]
STDIO = {"command": SERVER[0], "args": SERVER[1:]}
KEY = "real-key-5e4d3c2b1a09"
ADD = 'CALL: mcp__lab__add_up {"a": 2, "b": 3}\nECHO'


def use(machine, path=None, **servers):
    machine.write(path or machine.home / ".pi/agent/mcp.json", json.dumps({"mcpServers": servers}))


def offered(model):
    return [tool["function"]["name"] for tool in model.requests[-1].body.get("tools", ())]


def with_agent(story, settle=True, **options):
    warnings = []

    async def run():
        async with Agent(Options(**options), warn=warnings.append) as agent:

            async def call(tool, **arguments):
                await agent.prompt(f"CALL: {tool} {json.dumps(arguments)}\nSAY: done")
                return text_of([one for one in agent.messages if one["role"] == "toolResult"][-1]["content"])

            if settle:  # a prompt waits only so long, and a server is slow to start on a busy machine
                await asyncio.gather(*(one.settled() for one in agent.briefing.servers.connections.values()))
            await story(call)

    asyncio.run(run())
    return warnings


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_tools_are_direct_found_or_hidden_and_a_continued_session_keeps_its_finds(here, model):
    rules = {"add-up": "direct", "cr*": "hidden"}
    use(here, lab=STDIO | {"toolExposure": rules, "env": {"PLACE": "in ${HOME}", "WORD": "!echo said"}})

    async def story(call):
        assert await call("mcp__lab__add_up", a=2, b=3) == "5"
        assert offered(model)[4:] == ["mcp__lab__add_up", "tool_search"]
        assert "No tool matches" in await call("tool_search", query="crash")
        assert "Mind the units" in await call("tool_search", query="environment")
        assert await call("mcp__lab__variable", name="PLACE") == f"in {here.home}"
        cut = await call("mcp__lab__variable", name="WORD", times=10_000)
        saved = Path(cut.partition("Full output: ")[2].partition("]")[0])
        assert len(cut) < 21_000 and saved.read_text() == "said" * 10_000
        saved.unlink()
        await call("tool_search", query="resources")
        assert "note://first" in await call("list_mcp_resources")
        assert await call("read_mcp_resource", server="lab", uri="note://first") == "a note"

    async def later(call):
        assert await call("mcp__lab__variable", name="WORD") == "said"
        assert "mcp__lab__add_up" not in offered(model)

    assert with_agent(story) == []
    with_agent(later, continue_=True, exclude_tools=["mcp__lab__add*"])


def test_servers_that_fail_hang_or_crash_are_reported_and_none_is_left(here, model):
    direct = {"exposure": "direct"}
    hangs = {"command": "sh", "args": ["-c", "echo $$ > pid; exec sleep 100"], "timeout": 1}
    use(here, lab=STDIO | direct, hangs=hangs | direct, absent={"command": "no-such-program", **direct}, bad={"url": 1})
    left = []

    async def story(call):
        left.append(await call("mcp__lab__spawn"))
        assert "is gone" in await call("mcp__lab__crash")
        left.append(await call("mcp__lab__spawn"))

    warnings = "\n".join(with_agent(story))
    assert "hangs failed: no answer within 1 seconds" in warnings
    assert "no-such-program: not found" in warnings and "bad is not used" in warnings
    eventually(lambda: all(is_gone(int(pid)) for pid in [*left, (here.project / "pid").read_text()]))


def test_a_killed_pie_leaves_no_server(machine):
    use(machine, hangs={"command": "sh", "args": ["-c", "echo $$ > new; mv new pid; exec sleep 100"]})
    process = machine.start([*PIE, "mcp", "list"])
    eventually((machine.project / "pid").exists)
    process.kill()
    eventually(lambda: is_gone(int((machine.project / "pid").read_text())))


def serve(machine, *certificate):
    return int(machine.start([*SERVER, KEY, *certificate]).stdout.readline())


def test_http_servers_are_added_listed_and_timed(here, model):
    url = f"http://127.0.0.1:{serve(here)}/mcp"
    here.host(*PIE, "mcp", "add", "lab", "--url", url, "--bearer-token-env-var", "LAB_KEY")
    here.host(*PIE, "mcp", "add", "keyless", "--url", url)
    lab, keyless = json.loads(here.host(*PIE, "mcp", "list", "--json", env={"LAB_KEY": KEY}, status=1).stdout)[
        "servers"
    ]
    assert (lab["state"], lab["tools"][0], keyless["state"]) == ("connected", "add-up", "failed")
    assert "HTTP 401" in keyless["error"]
    use(here, lab={"url": url, "headers": {"Authorization": f"Bearer {KEY}"}, "timeout": 3})

    async def story(call):
        assert "did not answer within 3 seconds" in await call("mcp__lab__nap", ticks=100, report=False)
        assert await call("mcp__lab__nap", ticks=8, report=True) == "rested"
        assert offered(model) == ["mcp__lab__nap"]

    with_agent(story, settle=False, tools=["mcp__lab__n*"])


def test_in_a_box_the_gate_holds_the_key(machine, model):
    authority = Authority(machine.folder)
    machine.env["SSL_CERT_FILE"] = str(authority.file)
    url = f"https://localhost:{serve(machine, authority.issue('localhost'))}/mcp"
    use(machine, lab={"url": url, "headers": {"Authorization": f"Bearer {KEY}"}})
    script = f'CALL: tool_search {{"query": "sum"}}\nRUN: cat ~/.pi/agent/mcp.json\n{ADD}'
    assert machine.tinny("pie", "-p", script).stdout == "5\n"
    assert "Bearer" in str(model.requests[-1].body) and KEY not in str(model.requests[-1].body)


def test_a_box_gets_only_the_sdk_and_only_once_it_has_a_server(machine, model):
    look = "RUN: ls /run/tinny/pie-extras\nECHO"
    assert "mcp" not in machine.tinny("pie", "-p", look).stdout
    machine.tinny("pie", "mcp", "add", "lab", "--", "true")
    seen = set(machine.tinny("pie", "--no-mcp", "-p", look).stdout.split())
    assert {"mcp", "pydantic", "cryptography"} <= seen and not {"site", "pytest", "hypothesis"} & seen
    assert "pie's MCP SDK" in machine.tinny("explain", "pie").stdout


def test_a_box_without_the_sdk_says_how_to_get_it(machine):
    said = machine.box("pie mcp add lab -- true && pie mcp list", status=1).stdout
    assert "the MCP SDK cannot be loaded" in said and "pip install --target" in said


def test_no_mcp_and_an_untrusted_project_load_nothing(here, model):
    use(here, ".pi/mcp.json", lab={"command": "touch", "args": ["ran"], "exposure": "direct"})
    for flags in [], ["--approve", "--no-mcp"]:
        imports = here.host(sys.executable, "-X", "importtime", *PIE[1:], *flags, "-p", "SAY: hi").stderr
        assert "mcp" not in imports and "pie.packages" not in imports


def test_a_project_overrides_only_what_is_on(machine):
    use(machine, **{"a-b": {"command": "x"}, "a_b": {"command": "y"}, "old": {"type": "sse", "url": "http://x.test"}})
    use(machine, ".pi/mcp.json", **{"a-b": {"enabled": False, "args": ["z"]}})
    servers, errors = read_servers(Settings(str(machine.project), str(machine.home / ".pi/agent"), True))
    assert [server.fields for server in servers] == [{"command": "x", "enabled": False}] and len(errors) == 2


def test_tool_names_are_pi_s():
    names = Server("my-lab", "", "", {}).tool_names(["a.b", "a-b", "c/d", "x" * 70])
    assert names["c/d"] == "mcp__my_lab__c_d" and len(names["x" * 70]) == 64
    assert names["a.b"] == "mcp__my_lab__a_b_3a94c007" != names["a-b"]
