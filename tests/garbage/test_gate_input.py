"""Whatever bytes a box or a server sends, the gate answers or hangs up, and lets nothing more through."""

import contextlib
import gzip
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinny
from support.garbage import damaged, each_change
from support.servers import TcpServer
from tinny.gate.activity import Activity
from tinny.gate.audit import AuditLog, log_paths
from tinny.gate.connection import Connection
from tinny.gate.messages import Messages
from tinny.gate.policy import Policy
from tinny.gate.secrets import Keys
from tinny.gate.services import Service, answering
from tinny.gate.ssh_agent import AgentFilter
from tinny.gate.tally import ReplyReader, Tally
from tinny.guest.wire import sized

ROUNDS = 200
KEY = "sk-0123456789abcdefgh"
LONG_LENGTH = b"Content-Length: " + b"0" * 5000 + b"2"
FIELDS = [
    *(b"Content-Length: 2", b"Content-Length: 0", LONG_LENGTH, b"Transfer-Encoding: chunked", b"Expect: 100-continue"),
    *(b"Connection: Upgrade", b"Connection: Upgrade\r\nUpgrade: websocket", b"Connection: Upgrade\r\nUpgrade: h2c"),
    *(b"Upgrade:", b"Connection: close", b"Host: a", b"Proxy-Authorization: Basic !", b"Content-Encoding: gzip"),
]
BODIES = [b"", b"{}", b"2\r\n{}\r\n0\r\n\r\n", b"0\r\nConnection: Upgrade\r\nUpgrade: a\r\n\r\n", b"\x16\3\1\0\1\1"]


class UnixServer(TcpServer):
    address_family = socket.AF_UNIX

    def __init__(self, talk, path):
        super(TcpServer, self).__init__(path, None)
        self.talk = talk

    def finish_request(self, connection, _):
        with contextlib.suppress(OSError):
            self.talk(connection)


def message(first_line, chance, *fields):
    head = b"\r\n".join([first_line, *fields, *chance.sample(FIELDS, chance.randint(0, 3)), b"", b""])
    data = head + chance.choice(BODIES)
    return damaged(data, chance) if chance.random() < 0.4 else data


def read_all(line):
    data = b""
    with contextlib.suppress(OSError):
        while more := line.recv(1 << 16):
            data += more
    return data


def gate_for(spec, **services):
    """Gives the answer to all that a box says on one connection, and raises what the gate's thread does."""
    policy, keys, log = Policy(spec), Keys(spec.secrets), AuditLog(spec.states[0])
    policy.services = services

    def answer_to(data, *, whole=False):
        ours, theirs = socket.socketpair()
        with ThreadPoolExecutor(1) as pool, ours:
            served = pool.submit(Connection(theirs, policy, keys, log, Activity(spec), None).serve, None)
            with contextlib.suppress(OSError):
                ours.sendall(data)
                if not whole:
                    ours.shutdown(socket.SHUT_WR)
            answer = read_all(ours)
        served.result()
        return answer

    return answer_to


@pytest.mark.parametrize("option", ["allow", "secret"])
def test_any_request_is_passed_on_or_refused(here, monkeypatch, option):
    monkeypatch.setenv("KEY", KEY)
    chance = random.Random(1)
    with TcpServer(lambda line: line.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")) as server:
        place = f"localhost:{server.port}"
        spec = tinny.Box(**{option: [place if option == "allow" else f"KEY={place}"]}).spec
        answer_to, at = gate_for(spec), place.encode()
        starts = [
            b"POST http://%b/a?b HTTP/1.1",
            b"PUT ws://a@%b HTTP/1.0",
            b"CONNECT %b HTTP/1.1",
            b"PUT /%b HTTP/1.1",
        ]
        for _ in range(ROUNDS):
            data = b"".join(message(chance.choice(starts) % at, chance) for _ in range(chance.randint(1, 3)))
            assert answer_to(data)[:9] in (b"", b"HTTP/1.1 "), data
    with open(log_paths(spec.states[0])[1]) as log:
        passed = {(each["host"], each["port"]) for each in map(json.loads, log) if each["outcome"] != "blocked"}
    assert passed == {("localhost", server.port)}


def test_any_reply_is_passed_on_without_the_key_or_refused(here, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    chance, replies = random.Random(1), []

    def talk(line):
        line.recv(1 << 16)
        line.sendall(replies[-1])

    with TcpServer(talk) as server:
        spec = tinny.Box(secret=[f"KEY=localhost:{server.port}"]).spec
        answer_to, (secret,) = gate_for(spec), spec.secrets
        request = (
            f"GET http://localhost:{server.port}/ HTTP/1.1\r\nX: {secret.placeholder}\r\nConnection: close\r\n\r\n"
        )
        for _ in range(ROUNDS):
            starts = (b"HTTP/1.1 %d %b" % (chance.choice([100, 101, 200, 200, 204]), KEY.encode()) for _ in range(2))
            replies.append(b"".join(message(start, chance, b"Echo: " + KEY.encode()) for start in starts))
            answer = answer_to(request.encode(), whole=True)
            assert answer.startswith(b"HTTP/1.1 ") and KEY.encode() not in answer, replies[-1]


def test_the_ssh_agent_hears_only_requests_to_list_and_to_sign(here):
    chance, heard, path = random.Random(1), set(), str(here.folder / "agent")
    kinds = [b"\x0b", b"\x0d", b"\x11", b"\x13", b"\x16", b"\x1b\0\0\0\x18session-bind@openssh.com", b"\x1b\0\0\0\1a"]

    def agent(line):
        with line.makefile("rb") as source:
            while size := source.read(4):
                heard.add(source.read(int.from_bytes(size))[:5])
                line.sendall(sized(b"\6"))

    with UnixServer(agent, path):
        spec, keys = tinny.Box().spec, AgentFilter()
        keys.offer(path)
        for _ in range(ROUNDS):
            data = b"".join(sized(kind + chance.choice([b"", sized(b"\x13")])) for kind in chance.sample(kinds, 4))
            answer_to = gate_for(spec, ssh=Service(keys.serve))  # afresh, or its rate would be limited
            answer_to(b"CONNECT ssh.tinny:1 HTTP/1.1\r\n\r\n" + damaged(data, chance))
    assert {each if each[0] != 13 else each[:1] for each in heard} == {b"\x0b", b"\x0d", b"\x1b\0\0\0\x18"}


def test_a_service_gets_an_object_or_its_caller_an_error(here):
    spec, chance = tinny.Box().spec, random.Random(1)
    lines = [json.dumps(each).encode() for each in each_change({"do": "a"})]
    for line in [b"[" * 100_000, *lines, *(damaged(b'{"do": "a"}', chance) for _ in range(100))]:
        answer_to = gate_for(spec, echo=answering(lambda request: type(request).__name__))
        answer = json.loads(answer_to(b"CONNECT echo.tinny:1 HTTP/1.1\r\n\r\n%b\n" % line).partition(b"\r\n\r\n")[2])
        assert answer == {"result": "dict"} or answer["error"].startswith("the request cannot be read")


@pytest.mark.parametrize("kind", [b"text/event-stream", b"application/x-ndjson", b"application/json", b""])
@pytest.mark.parametrize("coding", [b"gzip", b"zstd", b"br", b""])
def test_a_damaged_body_still_comes_to_counts(kind, coding):
    chance, text = random.Random(1), b'data: {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}\r\n\r\n'
    (heads := Messages(requests=False)).feed(
        b"HTTP/1.1 200 \r\nContent-Type: %b\r\nContent-Encoding: %b\r\n\r\n" % (kind, coding)
    )
    zstd = b"\x28\xb5\x2f\xfd\x20%c%b%b" % (
        len(text),
        (len(text) << 3 | 1).to_bytes(3, "little"),
        text,
    )  # one raw block
    packed = {b"gzip": gzip.compress(text, mtime=0), b"zstd": zstd}.get(coding, text)
    for _ in range(ROUNDS):
        data, reader = damaged(packed * 2, chance), ReplyReader(heads.events[0], tally := Tally("/completions"))
        cut = chance.randint(0, len(data))
        reader.feed(data[:cut], last=False)
        reader.feed(data[cut:], last=True)
        assert all(count >= 0 for count in tally.result({"input": 1, "output": 1}, ended=True)[0].values())
