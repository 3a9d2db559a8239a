"""A browser login that calls back to localhost, from a box. The host's browser is curl."""

import json
import socket
from urllib.parse import parse_qs, urlsplit

import pytest

from support.machine import NODE_PATH, TINNY, eventually, need
from support.offline import offline
from support.ports import LOGIN_URL, free_ports, listening_addresses
from support.servers import WebServer
from support.terminal import Terminal
from support.workspace import Workspace
from tinny.base.problem import Problem
from tinny.keeper.login_url import read_login
from tinny.keeper.screen_modes import ScreenModes

PROMPT = "Type yes to go on: "
# Like Codex, it sends the browser on to a second page.
PROGRAM = """
import http.server, sys, webbrowser

class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/done" else 302)
        self.send_header("Location", "/done")
        self.end_headers()
        self.wfile.write(b"welcome")

print("\\x1b[?2004h", end="", flush=True)
with http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Page) as server:
    webbrowser.open(sys.argv[2])
    server.handle_request()
    server.handle_request()
"""


@pytest.fixture
def opened(machine):
    """The file in which the host's browser notes each address."""
    path = machine.home / "opened"
    browser = machine.write(machine.home / "desktop/xdg-open", f'#!/bin/sh\necho "$1" >> {path}\n', 0o755)
    machine.env |= {"DISPLAY": ":9", "PATH": f"{browser.parent}:{machine.env['PATH']}"}
    machine.write("login.py", PROGRAM)
    return path


def log_in(port):
    return f"python3 login.py {port} '{LOGIN_URL.format(port)}'; echo over; cat"


def callback_of(url):
    query = parse_qs(urlsplit(url).query)
    return query["redirect_uri"][0], query["state"][0]


def browse(machine, *words):
    return machine.host("curl", "-sSL", "--noproxy", "*", *words).stdout


def waiting(machine):
    return json.loads(machine.tinny("ports").stdout)["boxes"][0]["login"]


def test_a_yes_at_the_terminal_completes_the_login_and_the_port_goes_again(machine, opened, authority):
    def authorize(handler):
        callback, state = callback_of(handler.path)
        handler.reply(b"", 302, {"Location": f"{callback}?code=c1&state={state}"})

    (port,) = free_ports(1)
    site = WebServer(routes={"/authorize": authorize}, tls=authority.context("login.example.test"))
    with site, Terminal(machine, machine.run_argv(log_in(port))) as terminal:
        assert "page of login.example.test" in terminal.expect(PROMPT)
        assert not opened.exists() and not listening_addresses(port)
        terminal.type("yes\r")
        terminal.expect("\x1b[?2004h")
        assert opened.read_text() == f"{LOGIN_URL.format(port)}\n"
        way = ("--cacert", authority.file, "--connect-to", f"login.example.test:443:127.0.0.1:{site.port}")
        assert browse(machine, *way, LOGIN_URL.format(port)) == "welcome"
        assert "GET /back?code=c1&state=s1" in terminal.expect("over")
        eventually(lambda: not listening_addresses(port))
        assert terminal.process.poll() is None


def test_without_a_yes_nothing_happens_until_the_users_command(machine, opened):
    (port,) = free_ports(1)
    with Terminal(machine, machine.run_argv(log_in(port))) as terminal:
        terminal.expect(PROMPT)
        terminal.type("y\r")
        terminal.expect("\x1b[?2004h")
        assert waiting(machine) == {"url": LOGIN_URL.format(port), "site": "login.example.test", "port": port}
        machine.tinny("ports", "--login", status=4)
        with socket.create_server(("127.0.0.1", port)):
            assert "end the program that has it" in machine.tinny("ports", "--login", "-f", status=1).stderr
        assert not opened.exists() and not listening_addresses(port)
        assert json.loads(machine.tinny("ports", "--login", "-f").stdout)["opened"]
        assert browse(machine, f"http://localhost:{port}/back") == "welcome"
        machine.tinny("ports", "--login", "-f", status=3)


def test_a_shell_that_is_told_to_end_during_the_question_is_hung_up_on(machine, opened):
    with Workspace(machine) as workspace, Terminal(machine, [TINNY, "open", workspace.name]) as terminal:
        terminal.type(f"trap '' HUP; {log_in(*free_ports(1))}\n")
        terminal.expect(PROMPT)
        terminal.process.terminate()
        assert terminal.wait() == 143
        workspace.wait_for(sessions=0)
    assert not opened.exists()


def test_the_question_gets_out_of_tmux_in_a_workspace(machine, opened):
    need("tmux")
    (port,) = free_ports(1)
    machine.write("go", f"read _; {log_in(port)}")
    with (
        Workspace(machine) as workspace,
        Terminal(machine, machine.run_argv("tmux new -s inside 'sh go'", "-w", workspace.name)) as terminal,
    ):
        terminal.expect("[inside]")
        terminal.type("\r")
        terminal.expect(PROMPT)
        terminal.type("yes\r")
        terminal.expect("\x1b[?1049l\x1b[?1049h")  # back on tmux's screen
        assert browse(machine, f"http://localhost:{port}/back") == "welcome"


def test_a_box_that_keeps_asking_is_no_longer_heard(machine, opened):
    ask = f"$BROWSER '{LOGIN_URL.format(8000)}'; echo next; read _"
    script = f"python3 -m http.server 8000 -b 127.0.0.1 & read _; for _ in 1 2 3 4; do {ask}; done"
    with Terminal(machine, machine.run_argv(script)) as terminal:
        terminal.expect("Serving")
        for _ in range(3):
            terminal.type("\r")
            terminal.expect(PROMPT)
            terminal.type("\x1b")
            terminal.expect("\x1b[H\x1b[J\x1b[?1049l")
        terminal.type("\r\r")
        assert terminal.wait() == 0
    assert terminal.seen.count(PROMPT) == 3 and not opened.exists()


def test_the_hosts_own_xdg_open_is_passed_over(machine, opened):
    said = machine.box("xdg-open https://example.test/", status=1).stderr
    assert said.count("open https://example.test/ yourself") == 1


def test_other_pages_and_a_box_without_a_network_are_refused(machine, opened):
    assert "open https://example.test/ yourself" in machine.box("$BROWSER https://example.test/", status=1).stderr
    assert "no network" in machine.box(f"$BROWSER '{LOGIN_URL.format(8000)}'", "--network", "none", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("https:", "http:"),
        ("https:", "file:"),
        ("login.example.test", "localhost"),
        ("login.example.test", "app.localhost"),
        ("login.example.test", "192.0.2.1"),
        ("login.example.test", "login.example.test@other.test"),
        ("login.example.test", "other.test\\.example.test"),
        ("example", "ex\N{CYRILLIC SMALL LETTER A}mple"),
        ("s1", "\x1b[2J"),
        ("s1", "s" * 1500),
        ("state=s1", "redirect_uri=http://localhost:9000/"),
        ("localhost", "other.test"),
        ("8000", "1023"),
        ("8000", "65536"),
        ("8000", "8000@other.test"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_only_a_plain_https_address_with_one_callback_is_a_login(old, new):
    assert read_login(LOGIN_URL.format(8000), "t").port == 8000
    with pytest.raises(Problem):
        read_login(LOGIN_URL.format(8000).replace(old, new), "t")


def test_a_programs_modes_are_remembered_wherever_its_output_is_cut():
    output = b"\x1b[?25l\x1b[>1u\x1b[?1049;1004h text \x1b[?1004l\x1b[?7l\x1b[>4;2m"
    for at in range(len(output)):
        modes = ScreenModes()
        modes.follow(output[:at])
        modes.follow(output[at:])
        assert modes.again() == b"\x1b[?1049h\x1b[?25l\x1b[?1004l\x1b[>1u\x1b[>4;2m"


@pytest.mark.parametrize("words", ["codex login", "claude auth login"], ids=["codex", "claude"])
@offline
def test_a_real_agent_gets_its_callback(machine, opened, words):
    need(words.split()[0])
    machine.env["PATH"] += f":{NODE_PATH}"
    with Terminal(machine, [TINNY, *words.split()]) as terminal:
        terminal.expect(PROMPT, 60)
        terminal.type("yes\r")
        terminal.until(lambda: opened.exists() and opened.read_text())
        callback, _ = callback_of(opened.read_text().strip())
        assert "state" in browse(machine, f"{callback}?code=c1&state=another").lower()  # the agent's own refusal
