"""Caps in real boxes: any host, shared boxes, kills, and what the user is shown."""

import json
import sys
import threading

import pytest
from websockets.sync.server import serve

import tinny
from support.machine import NODE_PATH, SYSTEM_PATH, eventually, need
from support.offline import offline
from support.scripted_apis import responses
from support.scripted_model import ScriptedModel
from support.scripted_steps import Reply, shell_call
from support.servers import CompanyProxy
from support.sites import audit
from support.workspace import Workspace
from tinny.dock.caps import DEFAULT
from tinny.gate.account import Account
from tinny.gate.spend import Caps

VENDOR, UNKNOWN = "api.anthropic.com", "llm.example.test"


def ask(url, script="USAGE: 1000 0", path="/v1/messages"):
    body = json.dumps({"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": script}]})
    return f"curl -so /dev/null -w '%{{http_code}} ' -d '{body}' {url}{path}"


@pytest.fixture
def remote(machine, authority):
    """A scripted model behind the names VENDOR and UNKNOWN."""
    file = authority.issue(VENDOR, UNKNOWN)
    with (
        ScriptedModel(cert=file) as model,
        CompanyProxy({f"{host}:443": model.port for host in (VENDOR, UNKNOWN)}) as proxy,
    ):
        machine.env |= {**proxy.env, "SSL_CERT_FILE": str(authority.file)}
        yield model


@offline
def test_with_no_key_and_an_open_network_every_host_is_metered_and_the_user_sees_it(machine, remote):
    batch, vendor, unknown = (
        ask(f"https://{VENDOR}", path="/v1/messages/batches"),
        *(ask(f"https://{host}") for host in (VENDOR, UNKNOWN)),
    )
    options = ("--network", "open", "--max-tokens", "1.5k")
    result = machine.box(f"{batch}; {vendor}; {unknown}; {unknown}; sleep 60", *options, status=124)
    assert result.stdout.startswith("403 200 200 ") and len(remote.requests) == 2
    assert "tinny: spent $0.006 and 2,000 tokens in 2 requests\n" in result.stderr
    assert "stopped, with the work kept: the token cap of 1,500 is reached" in result.stderr
    entries = audit(machine)
    assert [(e["host"], e["spend"]["cost"]) for e in entries if e["method"] == "USAGE"] == [
        (VENDOR, 0.003),
        (UNKNOWN, 0.003),
    ]
    assert (entries[-1]["outcome"], entries[-1]["status"]) == ("blocked", 402)
    assert json.loads(machine.tinny("explain", *options).stdout)["caps"] == {
        "cost": None,
        "tokens": 1500,
        "seconds": None,
    }
    assert machine.box(f"{unknown}; {unknown}", *options[:3], "1", "--unmetered", UNKNOWN).stdout == "200 200 "


def test_a_box_in_python_goes_on_once_its_cap_is_raised(here, model):
    (account := Account("mine")).set_caps(Caps(cost=0.002))
    events, command = [], ["sh", "-c", ask(model.url)]
    with tinny.Box(allow=[f"localhost:{model.port}"], accounts=["mine"], observer=events.append) as box:
        assert [box.run(command).returncode for _ in range(2)] == [0, 124]
        assert (box.capped.measure, box.capped.account) == ("cost", "mine")
        account.set_caps(Caps(cost=1))
        assert box.run(command) == tinny.Completed(0, b"200 ", b"")
        box.run(["curl", "http://blocked.example.test"])
        account.set_caps(Caps(seconds=0.2))
        box.reread_caps()
        eventually(lambda: events[-1].cap)
        with pytest.raises(tinny.Problem, match="time cap"):
            box.run(["true"])
    assert box.spent == account.standing().total and box.spent.tokens == 2000
    assert [event.host for event in events if event.kind == "blocked"] == ["blocked.example.test"]


def test_a_request_whose_keeper_is_killed_stays_in_the_account(here, model):
    Account("mine").set_caps(Caps(tokens=500))
    code = "import sys, tinny\nwith tinny.Box(allow=[sys.argv[1]], accounts=['mine']) as b: b.run(sys.argv[2:])"
    argv = [sys.executable, "-c", code, f"localhost:{model.port}", "sh", "-c", ask(model.url, "SLEEP: 60\nSAY: hi")]
    keeper = here.start(argv)
    eventually(lambda: model.requests)
    assert Account("mine").standing().total.requests == 0
    keeper.kill(), keeper.wait()
    total = eventually(lambda: (spent := Account("mine").standing().total).requests and spent)
    assert total.estimated == 1 and total.cost > 0
    here.host(*argv)
    assert len(model.requests) == 1 and Account("mine").standing().total == total


def test_model_traffic_is_known_without_a_cap(remote, here, model):
    with tinny.Box(allow=[VENDOR, UNKNOWN, f"localhost:{model.port}"]) as box:
        box.run(["sh", "-c", f"curl -s https://{UNKNOWN} {model.url}"])
        assert box.model_traffic.last is None and box.spent is None
        times = []
        for url in (f"https://{VENDOR}", model.url):
            assert box.run(["sh", "-c", ask(url)]).stdout == b"200 "
            times.append(eventually(lambda: not box.model_traffic.busy and box.model_traffic.last))
        assert times[0] < times[1]


def test_a_session_of_a_shared_box_pays_for_its_own_traffic_and_for_any_that_has_no_name(machine, remote):
    vendor, allow = ask(f"https://{VENDOR}"), ("--allow", VENDOR)
    nameless = f"https_proxy=http://127.0.0.1:47128 {vendor}"
    with Workspace(machine) as work:
        script = f"{vendor}; echo; read _; {nameless}; {nameless}; sleep 60"
        capped = machine.start_box(script, "-w", work.name, *allow, "--max-tokens", "2k")
        assert capped.stdout.readline() == "200 \n"
        free = machine.start_box(f"{vendor}; {vendor}; echo; read _; {vendor}", "-w", work.name, *allow)
        assert free.stdout.readline() == "200 200 \n"
        out, errors = capped.communicate("\n", timeout=30)
        assert capped.returncode == 124 and out.startswith("200 ")
        assert "2,000 tokens in 2 requests" in errors and "the token cap of 2,000 is reached" in errors
        assert free.communicate("\n", timeout=30) == ("200 ", "")

        # What a session leaves behind stays under its caps, and is ended if the session met one.
        machine.write("left.sh", f"read _ < go; {vendor} > status; echo > go")
        work.run(f"mkfifo go; {vendor}; setsid sh left.sh >/dev/null 2>&1 & sleep 0.2", *allow, "--max-tokens", "1")
        work.run("setsid flock held sleep 60 & sleep 60", *allow, "--max-time", "0.5s", status=124)
        work.run("echo > go; read _ < go; rm go; flock -w 10 held true", *allow)
    assert (machine.project / "status").read_text() == "402 " and len(remote.requests) == 6


def test_a_project_file_may_set_a_cap_but_needs_trust_to_loosen_it(machine):
    machine.write(".agent-sandbox.toml", 'version = 1\n[box]\nmax_time = "0.1s"\n')
    machine.box("sleep 60", status=124)
    machine.write(".agent-sandbox.toml", f'version = 1\n[box]\nmax_time = "1h"\nunmetered = ["{VENDOR}"]\n')
    asked = machine.box("true", status=4).stderr
    assert "raise the limit on time" in asked and f"use {VENDOR} outside any cap on spend" in asked


@pytest.mark.parametrize("agent", ["claude", "codex"])
@offline
def test_a_real_agent_in_an_endless_loop_is_stopped_with_its_work_kept(machine, agent):
    need(agent)
    machine.repository()
    prompt = "USAGE: 100000 0\nLOOP: echo turn >> work"
    with ScriptedModel(key="key") as model:
        machine.env |= {"PATH": f"{NODE_PATH}:{SYSTEM_PATH}", "ANTHROPIC_BASE_URL": model.url}
        machine.env |= {"ANTHROPIC_API_KEY": "key", "OPENAI_API_KEY": "key"}
        config = f'model_provider="lab"\n[model_providers.lab]\nname="lab"\nbase_url="{model.url}/v1"\n'
        machine.write(machine.home / ".codex/config.toml", config + 'env_key="OPENAI_API_KEY"\n')
        words = ("--model", "claude-sonnet-4-6", "-p") if agent == "claude" else ("exec", "--model", "gpt-4.1")
        result = machine.tinny(agent, "--max-cost", "0.6", *words, prompt, status=124)
    turns = 2 if agent == "claude" else 3
    assert sum(request.method == "POST" for request in model.requests) == turns
    assert (machine.project / "work").read_text() == "turn\n" * turns
    assert "the cost cap of $0.60 is reached, with $0.60 spent" in result.stderr and "1 file changed" in result.stderr


@offline
def test_the_real_codex_is_stopped_on_its_websocket(machine):
    need("codex")
    machine.repository()
    asked = []

    def answer(socket):
        for text in socket:
            warms_up = (body := json.loads(text)).get("generate") is False
            asked.extend([] if warms_up else [body])
            reply = Reply([], 1) if warms_up else Reply([shell_call(body, "echo turn >> work")], 100_000)
            for event in responses(reply, body["model"])[1]:
                socket.send(json.dumps(event))

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        machine.env |= {"PATH": f"{NODE_PATH}:{SYSTEM_PATH}", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "key"}
        result = machine.tinny("codex", "--max-cost", "0.6", "exec", "--model", "gpt-4.1", "go", status=124)
    assert len(asked) == 3 and (machine.project / "work").read_text() == "turn\n" * 3
    assert "the cost cap of $0.60 is reached, with $0.60 spent" in result.stderr and "estimated" not in result.stderr


def test_a_residents_default_cap_counts_a_model_at_any_host_that_was_allowed_by_name(remote, here, authority):
    (account := Account("mine")).set_caps(DEFAULT)
    with tinny.Box(allow=[VENDOR, UNKNOWN], accounts=["mine"]) as box:
        assert box.run(["sh", "-c", f"{ask(f'https://{UNKNOWN}')}; {ask(f'https://{VENDOR}')}"]).stdout == b"200 200 "
        assert box.spent.requests == 2
    here.write("own.pem", authority.file.read_text())
    pinned = ask(f"https://{UNKNOWN}").replace("curl", "curl --cacert own.pem")  # a browser has its own CAs
    with tinny.Box(network="open", accounts=["mine"]) as box:
        assert (box.run(["sh", "-c", pinned]).stdout, box.spent.requests) == (b"200 ", 0)
        account.set_caps(Caps(cost=1))
        assert (box.run(["sh", "-c", ask(f"https://{UNKNOWN}")]).stdout, box.spent.requests) == (b"200 ", 1)


def test_java_trusts_the_hosts_authorities_and_the_gate_where_it_needs_to(machine, remote):
    need("java")
    assert machine.box("java -version 2>&1 | grep -c 'Picked up'; :").stdout == "0\n"
    call = f'((java.net.HttpURLConnection) new java.net.URL("https://{UNKNOWN}/").openConnection())'
    main = f"public static void main(String[] words) throws Exception {{ {call}.getResponseCode(); }}"
    machine.write("Get.java", f"class Get {{ {main} }}")
    script = "java -XX:TieredStopAtLevel=1 -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=47128 Get.java && echo reached"
    for opened in (UNKNOWN, VENDOR):  # by the gate's CA, and then by the host's
        assert (
            machine.box(script, "--allow", UNKNOWN, "--secret", f"KEY={opened}", env={"KEY": "k" * 20}).stdout
            == "reached\n"
        )
    assert machine.box(script, "--allow", UNKNOWN, "--max-tokens", "2k").stdout == "reached\n"
    machine.repository()
    machine.git("remote", "add", "origin", f"https://{UNKNOWN}/repo")  # for fetching only, through the system's store
    assert machine.box(script).stdout == "reached\n"
