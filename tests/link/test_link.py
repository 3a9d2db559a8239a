"""The link, with the real guest as a bare process. `tests/backend/` covers it further on each engine."""

import contextlib
import hashlib
import os
import random
import select
import socket
import sys
import termios
import threading
from pathlib import Path

import pytest

from support.machine import SYSTEM_PATH, eventually
from tinny.base.address import Address
from tinny.base.problem import Problem
from tinny.guest import modes
from tinny.keeper.capture import capture
from tinny.keeper.clock import clock_notices
from tinny.keeper.session import KILLED, TERMINAL, Session
from tinny.plan.spec import Seed


def session(box):
    return Session(box.open_session(), {"PATH": SYSTEM_PATH}, "/")


def run(box, script, feed=b""):
    return capture(session(box), ["sh", "-c", script], feed, 60)


def started(box, script):
    """A running command, and its output."""
    ours, theirs = os.pipe()
    (command := session(box)).start(["sh", "-c", script], [None, theirs, None])
    os.close(theirs)
    return command, open(ours, "rb")


def gate_port(box):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    return port, socket.socket(fileno=box.listen(port)[0])


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def guest_status(box):
    pid = run(box, "cut -d' ' -f4 /proc/$PPID/stat").stdout.decode().strip()
    return lambda: dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())


def test_streams_status_and_the_end_of_input(link):
    data = random.Random(1).randbytes(5 << 20)
    done = run(link(), "cat; echo note >&2; exit 3", data)
    assert (done.returncode, done.stdout == data, done.stderr) == (3, True, b"note\n")


def test_many_sessions_at_once_keep_their_own_bytes(link):
    box, results = link(), {}
    inputs = [random.Random(n).randbytes(n * 50_000) for n in range(20)]
    threads = [
        threading.Thread(target=lambda data=data: results.update({data: run(box, "sha256sum", data).stdout[:64]}))
        for data in inputs
    ]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == {data: hashlib.sha256(data).hexdigest().encode() for data in inputs}


def test_a_stalled_stream_holds_up_its_writer_and_nothing_else(link, tmp_path):
    box = link()
    command, output = started(box, f"head -c 20000000 /dev/zero; touch {tmp_path}/done")
    for _ in range(5):
        assert len(run(box, "head -c 3000000 /dev/zero").stdout) == 3_000_000
    assert not (tmp_path / "done").exists()
    assert (len(output.read()), command.next_event()) == (20_000_000, 0)


def test_a_reader_that_leaves_is_a_broken_pipe(link):
    command, output = started(link(), "exec yes")
    assert output.readline() == b"y\n"
    output.close()
    assert command.next_event() == 141


def test_a_writer_in_the_background_does_not_hold_back_the_status(link):
    assert run(link(), "echo last >&2; yes & exit 4").stderr == b"last\n"


def test_an_idle_guest_never_wakes(link):
    status = guest_status(box := link())
    _, output = started(box, "echo up; exec sleep 100")
    output.readline()

    def is_still():
        before = status()
        select.select([], [], [], 0.3)
        return status() == before and before["State"].startswith("S")

    eventually(is_still)


def test_nothing_stays_open_after_sessions_and_connections(link):
    box = link()
    port, listener = gate_port(box)
    count = lambda: len(os.listdir("/proc/self/fd"))  # noqa: E731
    table = guest_status(box)
    before, size = count(), table()["FDSize"]
    for _ in range(100):
        run(box, "true", b"unread")
        socket.create_connection(("127.0.0.1", port)).close()
        listener.accept()[0].close()
    eventually(lambda: count() <= before)
    assert table()["FDSize"] == size


def test_a_terminal_has_the_modes_and_size_that_it_is_told(link):
    command = session(link())
    master, slave = os.openpty()
    wanted = termios.tcgetattr(slave)
    wanted[3] &= ~termios.ECHO
    wanted[6][termios.VERASE] = b"\x08"
    os.close(master), os.close(slave)
    with socket.socket(fileno=command.open_terminal()) as terminal:
        command.tell("modes", modes.describe(wanted))
        command.tell("size", b"".join(n.to_bytes(2, sys.byteorder) for n in (31, 97, 0, 0)))
        command.start(["stty", "-a"], [TERMINAL] * 3)
        assert command.next_event() == 0
        said = terminal.recv(1 << 16, socket.MSG_DONTWAIT).decode()  # output comes before the status
    assert all(part in said for part in ("rows 31; columns 97", "erase = ^H", " -echo "))


def test_a_listener_gets_connections_with_their_half_closes(link):
    port, listener = gate_port(link())
    with listener, socket.create_connection(("127.0.0.1", port)) as inside, listener.accept()[0] as outside:
        inside.sendall(b"question")
        inside.shutdown(socket.SHUT_WR)
        assert read_all(outside) == b"question"
        outside.sendall(b"answer" * 100_000)
        outside.shutdown(socket.SHUT_WR)
        assert read_all(inside) == b"answer" * 100_000


def test_dial_reaches_a_server_that_speaks_first_or_says_that_there_is_none(link):
    box = link()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with pytest.raises(OSError, match="in use"):
            box.listen(port)
        with socket.socket(fileno=box.dial(port)) as outside:
            with server.accept()[0] as inside:
                inside.sendall(b"220 hello")
            assert read_all(outside) == b"220 hello"
    with pytest.raises(ConnectionRefusedError, match=f"port {port}"):
        box.dial(port)


def test_seeds_are_planted_or_the_reason_is_given(link, tmp_path):
    box = link()
    merge = Seed("c.toml", "merge", '[[["a", "b"], true]]')
    box.plant([Seed("a/big", "write", "x" * 3_000_000), merge])
    assert (tmp_path / "home/a/big").stat().st_size == 3_000_000
    assert (tmp_path / "home/c.toml").read_text().split() == ["[a]", "b", "=", "true"]
    with pytest.raises(OSError, match="a/big"):
        box.plant([Seed("a/big/below", "folder")])


def test_noise_may_come_first(link):
    assert run(link(r"os.write(1, b'[ 0.1] booting\r\n\xff\0' * 5000)"), "echo hi").stdout == b"hi\n"


def test_a_failed_start_gives_what_was_said(link):
    with pytest.raises(Problem, match=r"no such image") as raised:
        link(r"sys.exit('no such image \x1b[2J')")
    assert "\x1b" not in raised.value.message


def test_a_silent_engine_has_a_deadline(link):
    with pytest.raises(Problem, match=r"no answer in 0.2 s"):
        link("time.sleep(100)", start_seconds=0.2, stop_seconds=0.1)


def test_a_guest_that_dies_ends_its_sessions_and_is_reported(link, capfd):
    link().stop()
    assert capfd.readouterr().err == ""
    box = link()
    assert run(box, "kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 5").returncode == KILLED
    with pytest.raises(ConnectionError):
        box.open_session()
    box.stop()
    assert "the whole box has ended early" in capfd.readouterr().err


def test_a_clock_that_is_behind_is_reported(link):
    assert clock_notices(link().clock_lag()) == []
    (notice,) = clock_notices(link("real = time.time; time.time = lambda: real() - 4 * 3600").clock_lag())
    assert "4 h 0 min behind" in notice


def test_a_deep_socket_is_reached_without_proc(tmp_path):
    (folder := tmp_path / ("deep" * 30)).mkdir()
    with contextlib.closing(socket.socket(socket.AF_UNIX)) as server, Address(f"{folder}/s", by_link=True) as address:
        server.bind(address)
    assert (folder / "s").is_socket()
    assert not os.path.lexists(Path(address).parents[1])


@pytest.mark.parametrize("room", [0, 1], ids=["for no process", "for the session alone"])
def test_a_command_in_a_box_at_its_limit_of_processes_says_so(link, room):
    # The kernel's own limit does not bind root, and counts a user's other processes too.
    box = link(f"""
first, fork = os.getpid(), os.fork
def limited():
    if {room} and os.getpid() == first:
        return fork()
    raise BlockingIOError(11, os.strerror(11))
os.fork = limited""")
    done = run(box, "cat", b"unread")
    assert (done.returncode, done.stdout) == (126, b"")
    assert b"it has as many processes as it may" in done.stderr

    ours, theirs = os.pipe()
    (merged := session(box)).start(["true"], [None, theirs, theirs])
    os.close(theirs)
    terminal = (typed := session(box)).open_terminal()
    typed.start(["true"], [TERMINAL] * 3)
    for command, output in ((merged, ours), (typed, terminal)):
        assert command.next_event() == 126
        with open(output, "rb") as said:
            assert said.readline().rstrip() == done.stderr.rstrip()
