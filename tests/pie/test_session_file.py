"""A session's file: when it is written, what it keeps, and how it gets through crashes and second writers."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from support.conversation import add, call, reply, result, system, texts, tool, user
from tinny.base.problem import Problem
from tinny.pie.session.file import Session
from tinny.pie.session.finding import Shelf, forkable
from tinny.pie.session.stats import session_stats


@pytest.fixture
def shelf(tmp_path):
    (tmp_path / "work").mkdir()
    return Shelf(str(tmp_path / "agent"), str(tmp_path / "work"))


def saved(shelf, *messages, session_id=None):
    with shelf.new(session_id) as session:
        add(session, *messages)
    return Path(session.path)


def rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def refusal(action, *arguments):
    with pytest.raises(Problem) as caught:
        action(*arguments)
    return caught.value.code


def test_the_file_appears_with_the_first_prompt_in_pis_folder(tmp_path):
    with Shelf(str(tmp_path), "/a/b:c").new() as session:
        session.append("model_change", provider="lab", modelId="m")
        add(session, system(sections={"a": "A"}))
        assert not os.listdir(tmp_path)
        add(session, user("hi"))
    [path] = tmp_path.glob("sessions/--a-b-c--/*")
    assert path.name.endswith(f"Z_{session.id}.jsonl") and path.stat().st_mode & 0o777 == 0o600
    assert rows(path) == [session.header, *session.entries] and len(session.entries) == 3


def test_a_cut_at_any_byte_leaves_a_session_that_resumes(shelf):
    chance = random.Random(6)
    said = ["".join(chance.choices('é語😀"\\\n\u2028}]a', k=12)) for _ in range(3)]
    path = saved(shelf, *map(user, said))
    whole = path.read_bytes()
    ends = [index for index, byte in enumerate(whole) if byte == 10]
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        with Session.open(str(path), shelf.cwd) as session:
            add(session, user("again"))
        assert len(session.warnings) == (size != 0 and size not in ends and size - 1 not in ends)
        expected = [*said[: sum(end <= size for end in ends[1:])], "again"]
        assert texts(row["message"] for row in rows(path)[1:]) == expected
        again = Session.read(str(path))
        assert (texts(again.context().messages), again.warnings) == (expected, [])
    assert Path(f"{path}.torn").read_bytes().endswith(whole[ends[-2] + 1 : -2] + b"\n")


def test_a_full_disk_is_reported_and_leaves_only_whole_lines(shelf):
    path = saved(shelf, user("one"))
    script = """
import os, resource, sys
from tinny.base.problem import Problem
from tinny.pie.session.file import Session
session = Session.open(sys.argv[1], "/")
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(session.path) + 300, -1))
for text in ("x" * 1000, "two"):
    try:
        session.append_message({"role": "user", "content": [{"type": "text", "text": text}]})
    except Problem as problem:
        print(problem.code)
"""
    assert subprocess.check_output([sys.executable, "-B", "-c", script, path]) == b"session_unwritable\n"
    assert len(rows(path)) == 3 and texts(Session.read(str(path)).context().messages) == ["one", "two"]


def test_a_second_writer_is_refused_until_the_first_is_killed(shelf):
    path = saved(shelf, user("one"))
    script = "import sys; from tinny.pie.session.file import Session; s = Session.open(sys.argv[1], '/'); input('!')"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=-1, stdout=-1) as holder:
        assert holder.stdout.read(1) == b"!"
        assert refusal(shelf.latest) == "session_in_use"
        with shelf.fork_file(str(path)) as copy:
            assert texts(copy.context().messages) == ["one"]
            assert refusal(Session.open, copy.path, "/") == "session_in_use"
        holder.kill()
    Session.open(str(path), "/").close()


def test_two_runs_that_start_the_same_new_file_do_not_mix(tmp_path):
    path = str(tmp_path / "new.jsonl")
    first, second = Session.open(path, "/"), Session.open(path, "/")
    with first:
        add(first, user("one"))
    assert refusal(add, second, user("two")) == "session_in_use"
    assert rows(path)[1:] == first.entries and not second.entries


def test_a_file_that_is_deleted_in_use_comes_back_whole(shelf):
    with shelf.new() as session:
        add(session, user("one"))
        os.unlink(session.path)
        add(session, reply("two"))
    assert rows(session.path)[1:] == session.entries


@pytest.mark.parametrize("damage", [b'{"type":"mess', b"\0\0\0", b"[]", b'{"type":"message","id":"x","message":3}'])
def test_a_damaged_line_costs_only_its_own_entry(shelf, damage):
    path = saved(shelf, user("one"), user("two"), user("three"))
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:2], damage, *lines[3:]]))
    with shelf.latest() as session:
        assert texts(session.context().messages) == ["one", "three"]
        assert session.warnings == [f"{path}: passed over 1 damaged line, from line 3"]


def test_a_file_that_an_editor_saved_reads_the_same(shelf):
    path = saved(shelf, user("one"), reply("two"))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    with shelf.latest() as session:
        add(session, user("three"))
    again = Session.read(str(path))
    assert (texts(again.context().messages), again.warnings + session.warnings) == (["one", "two", "three"], [])


@pytest.mark.parametrize("content", ["notes", '{"a":1}\n', '{"type":"session","id":"a","version":4}\n{"ty'])
def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, content):
    (path := tmp_path / "a.jsonl").write_text(content)
    assert refusal(Session.open, str(path), "/") == ("session_version" if "4" in content else "session_invalid")
    assert path.read_text() == content


def test_what_json_or_utf8_cannot_hold_still_gives_a_line_that_pi_reads(shelf):
    path = saved(shelf, user("a\ud83d"), result("", details={"ratio": float("nan")}))
    assert texts(Session.read(str(path)).context().messages)[0] == "a\ud83d"
    assert '"ratio":null' in path.read_text()


def test_version_1_is_brought_up_to_date(tmp_path):
    old = [
        {"type": "session", "id": "old", "cwd": "/"},
        {"type": "message", "message": user("gone")},
        {"type": "message", "message": {**user("kept"), "role": "hookMessage"}},
        {"type": "compaction", "summary": "S", "firstKeptEntryIndex": 2, "tokensBefore": 9},
    ]
    (path := tmp_path / "old.jsonl").write_text("".join(json.dumps(row) + "\n" for row in old))
    with Session.open(str(path), "/") as session:
        assert [message["role"] for message in session.context().messages] == ["compactionSummary", "custom"]
        assert refusal(Session.open, str(path), "/") == "session_in_use"
    assert rows(path) == [{**old[0], "version": 3}, *session.entries]


def test_fork_and_clone_keep_unknown_entries_and_labels(shelf):
    with shelf.new() as session:
        first, _ = add(session, user("one"), reply("two", novel=[1]))
        session.set_label(first, "old")
        session.append("from_the_future", payload={"a": 1})
        last, _ = add(session, user("three"), reply("four"))
        session.set_label(first, "start")
        session.set_name(" a\r\nname ")
        (fork, text), clone = shelf.fork(session, last), shelf.clone(session)
        assert refusal(shelf.fork, session, session.leaf) == "entry_not_forkable"
    with fork, clone:
        fork, clone = Session.read(fork.path), Session.read(clone.path)
    assert [entry["type"] for entry in fork.branch()] == ["message", "message", "from_the_future", "label"]
    assert (fork.entries[1]["message"]["novel"], fork.entries[2]["payload"], text) == ([1], {"a": 1}, "three")
    assert (fork.tree()[0]["label"], fork.header["parentSession"]) == ("start", session.path)
    assert (clone.context().messages, clone.name) == (session.context().messages, "a name")
    assert forkable(clone) == [{"entryId": first, "text": "one"}, {"entryId": last, "text": "three"}]


def test_sessions_are_found_by_age_id_and_path(shelf):
    older, newer = (saved(shelf, user(name), reply("ok"), session_id=name) for name in ("abc", "abcd"))
    far = saved(shelf.replace(cwd="/far"), user("far"), session_id="xyz")
    with Session.open(str(newer), "/") as session:
        session.set_name("named")
    os.utime(older, (1, 1))
    assert [(s.name, s.first_message, s.message_count) for s in shelf.listing()] == [
        ("named", "abcd", 2),
        (None, "abc", 2),
    ]
    assert len(list(shelf.listing(everywhere=True))) == 3
    assert [shelf.locate(word) for word in ("abc", "xy", "a.jsonl")] == [
        (str(older), None),
        (str(far), "/far"),
        (f"{shelf.cwd}/a.jsonl", None),
    ]
    assert [refusal(shelf.locate, word) for word in ("ab", "q")] == ["session_ambiguous", "session_not_found"]
    assert {refusal(shelf.new, word) for word in ("../x", "", "a/b")} == {"session_id_invalid"}
    assert refusal(shelf.fork_file, str(far), "abc") == "session_exists"


@pytest.mark.parametrize("custom", [False, True])
def test_continuing_never_takes_another_projects_session(tmp_path, custom):
    shelves = []
    for name in ("a/b", "a-b"):
        (tmp_path / name).mkdir(parents=True)
        shelves.append(Shelf(str(tmp_path), str(tmp_path / name), str(tmp_path / "all") if custom else None))
    assert shelves[0].folder == shelves[1].folder
    saved(shelves[0], user("mine"))
    with shelves[0].latest() as own, shelves[1].latest() as other:
        assert (len(own.entries), len(other.entries)) == (1, 0)


def test_the_transcript_is_patched_and_its_messages_keep_their_identity():
    session = Session.in_memory("/")
    transcript = session.context().transcript
    shell = {"role": "bashExecution", "command": "ls", "output": "", "exitCode": 2, "timestamp": 1}
    add(session, transcript.patch({"a": "A", "b": "B"}, [tool("read"), tool("edit")]), user("one"), shell)
    before = list(transcript.messages)
    wanted = {"a": "A", "c": "C"}, [tool("read"), tool("edit", "changed")]
    patch = transcript.patch(*wanted)
    assert (patch["sections"], patch["toolsRemoved"]) == ({"b": None, "c": "C"}, [{"name": "edit"}])
    add(session, patch, {**shell, "excludeFromContext": True})
    assert session.context().transcript is transcript and transcript.patch(*wanted) is None
    assert (transcript.system, transcript.tools) == ("A\n\nC", wanted[1])
    assert list(map(id, transcript.messages)) == list(map(id, before))
    assert texts(before) == ["one", "The user ran a command.\n$ ls\n[no output]\n[exit code 2]"]


def test_stats_count_every_branch_and_know_when_the_size_is_unknown():
    session = Session.in_memory("/")
    first, *_ = add(session, user("one"), call("read", 1000, path="a"), result("text"))
    session.move_to(first)
    add(session, reply("two", 500), user("12345678"))
    assert session_stats(session, 1004) == {
        "sessionId": session.id,
        "userMessages": 2,
        "assistantMessages": 2,
        "toolCalls": 1,
        "toolResults": 1,
        "totalMessages": 5,
        "tokens": {"input": 1500, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 1500},
        "cost": 1.5,
        "contextUsage": {"tokens": 502, "contextWindow": 1004, "percent": 50},
    }
    session.append_compaction({"summary": "S", "firstKeptEntryId": first, "tokensBefore": 502})
    assert session_stats(session, 1000)["contextUsage"]["tokens"] is None
    add(session, reply("three", 70))
    assert session_stats(session, 1000)["contextUsage"]["tokens"] == 70
