"""A resident's log, queue and status as files, with no process behind them."""

import json
import os
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tinny import Problem, dock
from tinny.dock import events, manifest, prompts, status
from tinny.dock.names import is_name, resident_path


@pytest.fixture
def w1(here):
    manifest.save(manifest.Manifest("w1", str(here.project), created=1.0))
    return "w1"


def bytes_read():
    return int(Path("/proc/thread-self/io").read_text().split()[1])


def fill(name, segments):
    for number in range(segments * 11):
        events.append(name, "text", number=number, text="x" * 100_000)


def test_names_are_pi_docks():
    assert all(map(is_name, ["w1", "a.b_c-d", "0", "a" * 64, "console", "com0"]))
    assert not any(map(is_name, ["", "W1", "a..b", "-a", "a-", "a/b", "..", "a" * 65, "con", "nul.x", "a\n", "é"]))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.text(max_size=4), st.sampled_from([1, 3000, 30_000])), max_size=12), st.integers(0, 14))
def test_the_tail_is_the_end_of_the_whole(here, texts, tail):
    name = os.urandom(8).hex()
    for text, times in texts:
        events.append(name, "text", text=text * times)
    whole = [text * times for text, times in texts]
    assert [event["text"] for event in events.read(name)] == whole
    assert [event["text"] for event in events.read(name, tail)] == whole[max(0, len(whole) - tail) :]


def test_the_log_is_bounded_and_its_tail_and_wait_read_little_of_it(w1):
    prompt = prompts.finish(w1, prompts.enqueue(w1, "hello"), prompts.DONE, result="hi")
    fill(w1, events.SEGMENTS + 3)
    events.append(w1, "stopped")
    assert sum(path.stat().st_size for path in Path(resident_path(w1, "log")).iterdir()) < 18 << 20
    numbers = [event["number"] for event in events.read(w1)[:-1]]
    assert numbers == list(range(numbers[0], (events.SEGMENTS + 3) * 11))
    wait, logs, before = dock.wait, dock.logs, bytes_read()
    assert wait(w1, prompt.id).result == "hi"
    assert [event["event"] for event in logs(w1, tail=1)] == ["stopped"]
    assert bytes_read() - before < 100_000


def test_a_reader_gets_each_event_of_several_writers_once(w1):
    def write(writer):
        for number in range(40):
            events.append(w1, "text", writer=writer, number=number, text="x" * 30_000)

    reader, seen = events.Reader(w1), []
    writers = [threading.Thread(target=write, args=(writer,)) for writer in range(3)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        seen += reader.read()
    seen += reader.read()
    for writer in range(3):
        assert [event["number"] for event in seen if event["writer"] == writer] == list(range(40))


def test_a_torn_line_is_fused_with_no_other(w1):
    events.append(w1, "run")
    with next(Path(resident_path(w1, "log")).glob("*.ndjson")).open("ab") as file:
        file.write(b'{"ts":"2027-01')
    events.append(w1, "done")
    assert [event["event"] for event in events.read(w1, 2)] == ["run", "done"]


def test_a_long_reply_keeps_its_last_line_in_the_log(w1):
    events.append(w1, "text", text="x" * 1_000_000 + "\nFINISHED")
    (event,) = events.read(w1)
    assert event["text"].endswith("\nFINISHED")
    assert len(event["text"]) < 140_000


def test_the_queue_keeps_its_order_and_passes_over_a_sender_that_was_killed(w1):
    first, torn, last = (prompts.enqueue(w1, text) for text in "abc")
    os.unlink(resident_path(w1, "prompts", f"{torn.id}.json"))
    assert list(prompts.pending(w1)) == [first, last]
    prompts.finish(w1, prompts.begin(w1, first), prompts.DONE)
    assert (list(prompts.pending(w1)), prompts.count_pending(w1)) == ([last], 1)


def test_a_prompt_is_either_withdrawn_or_begun(w1):
    withdrawn, begun = (prompts.enqueue(w1, text) for text in "ab")
    assert (prompts.withdraw(w1, withdrawn.id, "no answer"), prompts.begin(w1, withdrawn)) == (True, None)
    assert (prompts.begin(w1, begun).state, prompts.withdraw(w1, begun.id, "no answer")) == ("running", False)


def test_a_prompt_that_is_stored_is_not_refused_for_want_of_a_log(here, w1):
    here.write(resident_path(w1, "log"), "")
    assert [prompts.enqueue(w1, "a")] == list(prompts.pending(w1))


def test_a_resident_whose_lock_is_free_has_failed_whatever_it_last_said(w1):
    with status.claim_life(w1):
        assert status.claim_life(w1) is None
        status.publish(w1, status.Status(status.RUNNING, "lab/m"))
        assert status.read_status(w1).state == "running"
        running, queued = prompts.begin(w1, prompts.enqueue(w1, "a")), prompts.enqueue(w1, "b")
    assert status.read_status(w1).state == "failed"
    for prompt, code in ((running, "prompt_interrupted"), (queued, "resident_off")):
        with pytest.raises(Problem) as caught:
            dock.wait(w1, prompt.id)
        assert caught.value.code == code


def test_a_damaged_resident_hides_no_other_and_can_be_removed(here, w1):
    here.write(resident_path("broken", "manifest.json"), "{")
    rows = json.loads(here.tinny("dock", "ls", "--json").stdout)
    assert [(row["name"], row["state"]) for row in rows] == [("broken", "failed"), ("w1", "stopped")]
    assert here.tinny("dock", "rm", "broken", "--force").stdout == "broken removed\n"


@pytest.mark.parametrize("damage", ["{", '{"name": "w1", "cwd": "/", "toolz": []}'])
def test_a_damaged_resident_says_how_to_go_on_and_that_loses_no_prompt(here, w1, damage):
    queued = prompts.enqueue(w1, "still to do")
    here.write(resident_path(w1, "manifest.json"), damage)
    for said in here.tinny("dock", "start", w1, status=1).stderr, dock.ls()[0]["reason"]:
        assert "`tinny dock rm w1`" in said
    kept = Path(here.tinny("dock", "rm", w1, "--force").stderr.rpartition(" kept in ")[2].strip())
    assert (dock.ls(), (kept / "manifest.json").read_text()) == ([], damage)
    assert json.loads((kept / "prompts" / f"{queued.id}.json").read_text())["text"] == "still to do"
    assert queued.id in next(kept.glob("log/*.ndjson")).read_text()


def test_cleanup_keeps_the_home_of_a_resident_whose_project_is_gone(here):
    (gone := here.home / "dev/gone").mkdir()
    here.box("echo memory > ~/notes", "--no-checkpoint", cwd=gone)
    manifest.save(manifest.Manifest("w1", str(gone)))
    gone.rmdir()
    here.tinny("cleanup", "--force")
    assert json.loads(here.tinny("cleanup", "--all", "--force", status=1).stderr)["error"]["residents"] == ["w1"]
    (notes,) = here.home.glob(".local/state/tinny/homes/*/*/notes")
    here.tinny("dock", "rm", "w1", "--force")
    here.tinny("cleanup", "--force")
    assert not notes.exists()


@pytest.mark.parametrize("damage", [b"", b"\0" * 9, b"[]", (b'"queued",', b'"quued",'), (b'"id": "p', b'"id": "q')])
def test_a_damaged_prompt_fails_aloud_is_kept_and_holds_up_no_other(here, w1, damage):
    lost, behind = (prompts.enqueue(w1, text) for text in "ab")
    path = Path(resident_path(w1, "prompts", f"{lost.id}.json"))
    path.write_bytes(left := path.read_bytes().replace(*damage, 1) if isinstance(damage, tuple) else damage)
    here.write(resident_path(w1, "queue", "desktop.ini"), "")
    assert dock.wait(w1, lost.id).state == "failed"
    last = prompts.enqueue(w1, "c")
    assert list(prompts.pending(w1)) == [behind, last]
    (event,) = [event for event in events.read(w1) if event["event"] == "failed"]
    record = dock.wait(w1, lost.id)
    assert (event["id"], event["reason"], Path(record.damaged).read_bytes()) == (lost.id, record.reason, left)
    assert record in dock.history(w1) and record.damaged in record.reason


def test_a_damaged_account_is_begun_again_only_by_a_new_cap(here, w1):
    here.write(here.home / ".local/state/tinny/accounts-1/resident-w1.json", "{")
    assert "--max-cost" in here.tinny("dock", "set", w1, "--max-time", "1h", status=1).stderr
    assert "the count starts again" in here.tinny("dock", "set", w1, "--max-cost", "3").stderr
    assert dock.show(w1)["caps"]["cost"] == 3
