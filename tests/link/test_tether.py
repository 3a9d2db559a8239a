"""The link to a pod across connections. Bare processes stand for its containers; `tests/kubernetes/` has real ones."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.machine import SYSTEM_PATH, eventually
from tinny.backends.kubernetes.tether import Tether, TetheredBox
from tinny.backends.kubernetes.tether_commands import box_command, carrier_command, hold_command
from tinny.base.paths import package_path
from tinny.guest.link_frames import CREDIT, DATA, GREETING, MAX_DATA, MESSAGE, OPEN, frame
from tinny.guest.tether_loop import Dropped, TetherLoop
from tinny.keeper.capture import capture
from tinny.keeper.session import KILLED, Session
from tinny.plan.spec import GUEST_LIBRARY

FLAKY_EXEC = [sys.executable, "-IS", str(Path(__file__).with_name("flaky_exec.py"))]


class Pod:
    def __init__(self, folder, grace):
        self.folder, self.reason = Path(folder), None
        self.carrier = subprocess.Popen(carrier_command(grace, folder), stderr=subprocess.PIPE, text=True)
        _, *words = (word.replace(GUEST_LIBRARY, package_path("../")) for word in box_command("link", folder=folder))
        self.guest = subprocess.Popen([sys.executable, *words])
        self.tether = Tether([*FLAKY_EXEC, folder], {}, grace=grace, gone=lambda: self.reason, folder=folder)
        self.box = TetheredBox(self.tether, f"{folder}/home")
        self.box.wait_ready()

    def connections(self):
        return [int(pid) for pid in (self.folder / "runs").read_text().split()]

    def drop(self, *, for_good=False):
        if for_good:
            (self.folder / "away").touch()
        os.kill(self.connections()[-1], signal.SIGKILL)

    def session(self):
        return Session(self.box.open_session(), {"PATH": SYSTEM_PATH}, "/")


class Cat:
    """A `cat` that is running in the box."""

    def __init__(self, pod):
        (self.input, far_input), (self.output, far_output) = socket.socketpair(), socket.socketpair()
        self.command = pod.session()
        with far_input, far_output:
            self.command.start(["cat"], [far_input.fileno(), far_output.fileno(), None])
        self.output.settimeout(30)
        assert self.echo(b"first") == b"first"

    def echo(self, word):
        self.input.sendall(word)
        return self.output.recv(99)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.output.close()


@pytest.fixture
def pod(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short enough for a socket
        monkeypatch.setenv("XDG_STATE_HOME", folder)
        pods = []
        yield lambda grace=600: pods.append(Pod(folder, grace)) or pods[0]
        for each in pods:
            each.tether.close()
            each.box.stop()
            for process in (each.carrier, each.guest):
                process.kill()
                process.communicate()


def test_no_byte_is_lost_or_doubled_wherever_connections_are_cut(pod):
    pod, data = pod(), random.Random(1).randbytes(2 << 20)
    (pod.folder / "cuts").touch()
    pod.drop()
    done = capture(pod.session(), ["sh", "-c", "cat; exit 3"], data, 120)
    assert (done.returncode, done.stdout == data) == (3, True)
    assert len(pod.connections()) > 8


def test_a_command_and_a_gate_stream_go_on_after_the_server_was_away(pod):
    pod = pod()
    cat = Cat(pod)
    with socket.create_server(("127.0.0.1", 0)) as server:
        near, far = socket.socket(fileno=pod.box.dial(server.getsockname()[1])), server.accept()[0]
    pod.drop(for_good=True)
    cat.input.sendall(b"meanwhile")
    far.sendall(b"ported")
    eventually(lambda: "refused" in pod.tether.said)
    (pod.folder / "away").unlink()
    with cat, near, far:
        assert (cat.output.recv(99), near.recv(99)) == (b"meanwhile", b"ported")


def test_a_connection_that_falls_silent_is_replaced(pod):
    pod = pod(grace=5)
    cat = Cat(pod)
    (pod.folder / f"mute-{len(pod.connections()) - 1}").touch()
    with cat:
        assert cat.echo(b"anyone?") == b"anyone?"
    assert len(pod.connections()) > 1


def test_without_its_keeper_the_pod_ends_and_the_keeper_gives_it_up(pod):
    pod = pod(grace=3)
    cat = Cat(pod)
    pod.drop(for_good=True)
    with cat:
        assert cat.command.next_event() == KILLED
    assert pod.tether.ended == "the pod could not be reached for 3 s"
    assert pod.carrier.communicate(timeout=30)[1] == "tinny: no keeper has been heard for 3 s\n"
    assert pod.guest.wait(30) == 0


def test_a_pod_that_is_long_away_is_reported_with_the_way_to_give_it_up(pod, monkeypatch):
    monkeypatch.setattr("tinny.backends.kubernetes.tether._NOTICED_SECONDS", 0)  # so any pause is long
    monkeypatch.setattr("tinny.backends.kubernetes.tether.say", (said := []).append)
    pod(grace=20)
    assert f"`kill -9 {os.getpid()}` gives the box up" in eventually(lambda: said)[0]


def test_a_pod_that_no_keeper_ever_reaches_ends(tmp_path):
    done = subprocess.run(carrier_command(0.1, str(tmp_path)), capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr) == (1, "tinny: no keeper has come\n")


def test_a_pod_that_the_cluster_ends_says_so(pod):
    pod = pod()
    cat = Cat(pod)
    pod.carrier.terminate()
    with cat:
        assert (cat.command.next_event(), pod.tether.ended) == (KILLED, "the pod was ended")
    with pytest.raises(ConnectionError):
        pod.tether.run("leftovers")


def test_a_pod_that_vanishes_is_given_up_with_the_clusters_reason(pod):
    pod = pod()
    cat = Cat(pod)
    pod.reason = "the node was lost"
    pod.drop(for_good=True)
    with cat:
        assert (cat.command.next_event(), pod.tether.ended) == (KILLED, "the node was lost")


def test_the_first_container_outlasts_the_box_until_it_is_closed(pod):
    pod = pod()
    hook = subprocess.Popen(hold_command(str(pod.folder)))
    pod.box.stop()
    assert pod.guest.wait(30) == 0
    with pod.tether.run("leftovers") as stream, stream.makefile("rb") as output:
        assert output.read().startswith(b'{"youngest": ')
    assert hook.poll() is None
    pod.tether.release()
    assert hook.wait(30) == 0
    pod.tether.close()
    assert pod.carrier.wait(30) == 0


def test_only_the_first_caller_gets_the_boxs_stream(pod):
    address = f"\0{pod().folder}"
    with socket.socket(socket.AF_UNIX) as caller, pytest.raises(ConnectionRefusedError):
        caller.connect(address)


@pytest.mark.parametrize(
    ("said", "error"),
    [
        (frame(DATA, 1, b"x"), "out of place"),
        (frame(CREDIT, 1 << 40), "out of place"),
        (frame(MESSAGE, 0), "out of place"),
        (frame(DATA, 0, GREETING + b"\x09" * 13), "malformed"),
        (frame(DATA, 0, GREETING + frame(OPEN, 1)), "does not count"),
    ],
)
def test_a_pod_that_breaks_the_rules_loses_the_link_for_good(said, error):
    loop = TetherLoop(600, lambda *_: [loop.send(DATA, 1, bytes(MAX_DATA)) for _ in range(100)])
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.dup() as sink, pytest.raises(ConnectionError, match=error) as caught:
        loop.attach(ours.fileno(), sink.fileno())
        theirs.sendall(GREETING + said)
        for _ in range(2):
            loop.step()
    assert not isinstance(caught.value, Dropped)
