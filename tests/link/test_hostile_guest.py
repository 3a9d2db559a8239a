"""A far end that breaks the protocol loses its link, and costs the keeper nothing."""

import contextlib
import os
import random
import socket

import pytest

from tinny.backends.link_ports import Ports
from tinny.backends.link_session import HostSession
from tinny.guest.link_frames import (
    CREDIT,
    DATA,
    END,
    FIRST_ACCEPTED,
    GREETING,
    MAX_DATA,
    MAX_NOISE,
    MESSAGE,
    OPEN,
    FrameReader,
    frame,
)
from tinny.guest.link_loop import Loop
from tinny.guest.link_stream import WINDOW, Stream
from tinny.guest.wire import close_all, join_fields
from tinny.keeper.session import Session

SESSION, STREAM = 8, 16


@contextlib.contextmanager
def keepers_end():
    """The keeper's loop with a port, a stream and a started session. The function feeds it bytes."""
    (source, far), sink, ports = os.pipe(), os.open(os.devnull, os.O_WRONLY), Ports()
    loop = Loop(MAX_DATA, lambda number, port: ports.connect(loop, number, port))
    loop.attach(source, sink)
    (ours, client), (stream, peer), pipe = socket.socketpair(), socket.socketpair(), os.pipe()
    HostSession(loop, SESSION, ours.detach())
    Stream(loop, STREAM, stream.detach())
    session = Session(client.detach(), {}, "/")
    session.start(["true"], [peer.fileno(), pipe[1], None])
    loop.step()

    def feed(data):
        for at in range(0, len(data), 4096):
            os.write(far, data[at : at + 4096])
            loop.step()
        return loop

    try:
        with peer, ports.listen(80), contextlib.closing(session):
            feed(GREETING)
            yield feed
    finally:
        while loop.channels:
            loop.channels.popitem()[1].close()
        close_all([source, far, sink, *pipe])
        ports.close()


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def test_frames_are_the_same_wherever_the_bytes_are_cut():
    chance = random.Random(1)
    frames = [(chance.randrange(6), chance.randrange(1 << 64), chance.randbytes(chance.randrange(9))) for _ in range(9)]
    data = b"noise" + GREETING[:-1] + b"!" + GREETING + b"".join(frame(*each) for each in frames)
    for size in range(1, len(data)):
        reader = FrameReader(MAX_DATA)
        assert [each for at in range(0, len(data), size) for each in reader.feed(data[at : at + size])] == frames


def test_noise_has_a_limit():
    with pytest.raises(ConnectionError):
        FrameReader(MAX_DATA).feed(bytes(MAX_NOISE + 1))


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(frame(9, STREAM), id="an unknown kind"),
        pytest.param(frame(DATA, STREAM, bytes(MAX_DATA + 1))[:13], id="a frame too long"),
        pytest.param(frame(DATA, STREAM, bytes(MAX_DATA)) * (8 * WINDOW // MAX_DATA), id="past the window"),
        pytest.param(frame(CREDIT, STREAM, b"\0\0\0\1"), id="credit for nothing"),
        pytest.param(frame(OPEN, FIRST_ACCEPTED + 1, b"22"), id="a port that was not given"),
        pytest.param(frame(OPEN, STREAM, b"80"), id="the keeper's channel"),
        pytest.param(frame(OPEN, FIRST_ACCEPTED + 1, b"80") * 2, id="a channel twice"),
    ],
)
def test_a_breach_ends_the_link(data):
    with keepers_end() as feed, pytest.raises(ConnectionError):
        feed(data)


def test_connections_have_a_limit(link):
    link()  # which raises this process's limit on descriptors
    with keepers_end() as feed:
        assert len(feed(b"".join(frame(OPEN, FIRST_ACCEPTED + n, b"80") for n in range(1, 3000))).channels) == 1100


def test_a_flood_of_events_ends_that_session_alone():
    with keepers_end() as feed:
        assert list(feed(frame(MESSAGE, SESSION, join_fields("stopped")) * 20_000).channels) == [STREAM]


def test_random_frames_raise_nothing_else_and_leak_nothing():
    before = len(os.listdir("/proc/self/fd"))
    for seed in range(400):
        chance = random.Random(seed)
        bodies = [b"", b"80", bytes(4), bytes(8), join_fields("exited", 0), chance.randbytes(9), bytes(30_000)]
        with keepers_end() as feed, contextlib.suppress(ConnectionError):
            for at in range(40):
                kind = chance.choice([DATA] * 4 + [END, END + 1, MESSAGE, CREDIT])
                number = chance.choice([SESSION, SESSION + 1, SESSION + 2, STREAM, FIRST_ACCEPTED + at])
                data = frame(OPEN, FIRST_ACCEPTED + at + 1, b"80") + frame(kind, number, chance.choice(bodies))
                feed(data if chance.random() < 0.97 else chance.randbytes(20))
    assert len(os.listdir("/proc/self/fd")) <= before
