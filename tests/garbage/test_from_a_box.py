"""Whatever a box sends, its reader goes on or refuses, and nothing of it acts on the host."""

import contextlib
import copy
import io
import json
import os
import random
import threading

import tinny
from support.garbage import damaged, each_change
from tinny.base.errands import Sieve, frame
from tinny.config.agent import Acp
from tinny.dock import manifest, prompts, status, team
from tinny.dock.drivers import protocol
from tinny.dock.drivers.acp_updates import Updates
from tinny.dock.drivers.fields import table_at
from tinny.dock.drivers.pi_rpc import PiProcess
from tinny.dock.editor_rules import FromBox
from tinny.dock.team_post import Post
from tinny.guest import carry_records as records
from tinny.guest.carry_tree import Rules, Tree
from tinny.guest.carry_unpack import unpack
from tinny.keeper.at_work import read_leftovers
from tinny.keeper.listeners import read_listeners
from tinny.keeper.login_url import read_login

PI_EVENTS = [
    {"type": "response", "id": "dock-1", "success": True},
    {"type": "message_end", "message": {"role": "assistant", "content": [{"type": "text", "text": "a"}]}},
    {"type": "message_update", "assistantMessageEvent": {"type": "text_delta", "delta": "a"}},
    {"type": "tool_execution_start", "toolName": "bash", "args": {"command": "a"}},
    {"type": "auto_retry_start", "delayMs": 1, "errorMessage": "a"},
    {"type": "extension_ui_request", "method": "select", "id": "q", "options": ["a"], "timeout": 1},
    {"type": "agent_settled", "aborted": False},
]


def test_any_line_from_pi_leaves_its_reader_alive(here):
    lines = [json.dumps(changed) for event in PI_EVENTS for changed in each_change(event)]
    lines += ["[" * 100_000, *(line[:end] for line in map(json.dumps, PI_EVENTS) for end in range(len(line)))]
    here.write(here.project / "lines", "\n".join([*lines, '{"type": "turn_start"}\n']))
    seen, ended = [], threading.Event()

    def emit(event):
        seen.append(event)
        if isinstance(event, protocol.Exited):
            ended.set()

    with tinny.Box(here.project, no_checkpoint=True) as box:
        pi = PiProcess(box.session(), ["sh", "-c", "read _; cat lines"], emit)
        pi.is_ready = True
        pi.process.close()
        assert ended.wait(60)
    assert seen[-2:] == [protocol.Turn(), protocol.Exited("sh exited with status 0")]
    assert all(0 <= (event.seconds or 0) < 1e7 for event in seen if hasattr(event, "seconds"))
    assert all(isinstance(event.text, str) for event in seen if hasattr(event, "text"))


def test_any_update_from_an_agent_is_taken_and_shows_the_editor_no_other_path():
    seen = []
    acp = Acp(**dict.fromkeys(Acp._fields, ()))
    updates, from_box = Updates(acp, seen.append), FromBox(lambda path: path == "/in")
    for kind in ("agent_message_chunk", "tool_call", "compaction_update", "notice"):
        update = {"sessionUpdate": kind, "messageId": "m", "status": "in_progress", "title": "t"}
        update |= {"content": {"text": "a", "uri": "file:///in"}, "locations": [{"path": "/outside"}]}
        for params in each_change({"sessionId": "s", "update": update}):
            updates.take(table_at(params, "update"))
            assert "/outside" not in json.dumps(from_box.update(copy.deepcopy(table_at(params))))
    assert all(isinstance(event.text, str) for event in seen if hasattr(event, "text"))


def test_no_batch_writes_outside_its_tree(tmp_path):
    chance, kinds = random.Random(1), [records.FOLDER, records.FILE, records.LINK, records.GONE]
    (outside := tmp_path / "outside").mkdir()
    for number in range(100):
        (top := tmp_path / str(number) / "top").mkdir(parents=True)
        batch = io.BytesIO()
        for kind in chance.choices(kinds, k=12):
            path = "/".join(chance.choices(["a", "b", "stop", "\udc80", "x" * 300], [5, 5, 1, 1, 1], k=number % 3 + 1))
            mode, time = chance.choice([0, 0xFFFF]), chance.choice([0, -(2**63), 2**63])
            target = chance.choice(["", "..", "a", str(outside)])
            records.write_item(batch, records.Item(kind, 0, path[: chance.choice([1, 999])], mode, time, target))
            for piece in (b"text", b"") if kind == records.FILE else ():
                records.write_piece(batch, piece)
        records.write_item(batch, records.Item(records.END))
        data = damaged(batch.getvalue(), chance) if number % 2 else batch.getvalue()
        rules = Rules(str(top), True, True, ("stop",), stays_readable=True)
        tree = Tree(0, rules, os.open(top, os.O_RDONLY), in_box=False)
        with contextlib.suppress(records.BrokenError):
            unpack(io.BytesIO(data), [tree], only_writable=True)
        os.close(tree.top)
        assert (os.listdir(outside), os.listdir(top.parent), os.path.lexists(top / "stop")) == ([], ["top"], False)


def test_any_team_message_is_queued_under_its_senders_name_or_refused(here):
    for name, its_team in (("a", "t"), ("b", "t"), ("x", "other")):
        manifest.save(manifest.Manifest(name, str(here.project), 1.0, team=its_team))
        status.publish(name, status.Status(status.STOPPED))
    team.save_team(team.Team("t"))
    for request in each_change({"do": "send", "to": "b", "text": "hello"}):
        with contextlib.suppress(tinny.Problem):
            assert not isinstance(request, dict) or Post("a", "t").answer(request | {"sender": "x"}).isprintable()
    assert {prompt.sender for prompt in prompts.history("b")} == {"a"}
    assert prompts.history("a") == prompts.history("x") == []


def test_a_damaged_errand_reads_the_same_however_it_is_cut():
    chance = random.Random(1)
    for _ in range(1000):
        data, whole, cut = damaged(b"a\x1b[m" + frame("copy", "text") + b"b\n", chance), Sieve(), Sieve()
        passed = b"".join(cut.feed(bytes([byte])) for byte in data)
        assert (passed, cut.take()) == (whole.feed(data), whole.take())


def test_ports_logins_and_herdrs_agents_stay_text():
    chance, words = random.Random(1), []
    for _ in range(1000):
        words += [each.program for each in read_listeners(damaged(b"7f000001 80 node\n" * 2, chance))]
        url = damaged(b"https://a.example/?redirect_uri=http://localhost:4000/a&state=1", chance).decode("latin-1")
        try:
            words.append(read_login(url, "").url)
        except tinny.Problem as problem:
            words.append(problem.message)
    for answer in each_change({"result": {"agents": [{"agent_status": "working", "name": "a"}]}}):
        words += read_leftovers(b'{"youngest": 1.0, "multiplexer": true}\n' + json.dumps(answer).encode()).herdr_agents
    assert "x in herdr" in words and all(word.isprintable() for word in words)
