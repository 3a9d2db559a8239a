"""What a program in Pi's or pie's box can ask of the host, and that only the user's answer makes it happen."""

import json
import sys

import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.machine import SYSTEM_PATH
from support.pi import EVERYTHING, KEY, Pi
from support.scripted_model import ScriptedModel
from support.terminal import Terminal
from tinny.base.errands import MAX_BYTES, Sieve, frame

ATTACH = "import sys, tinny\nwith tinny.Box(agent='pi') as box: box.attach(['bash', '-c', sys.argv[1]])"
# For each line of the form WORD TEXT, ask, and print all that was typed at the box up to the end of the answer.
ASKER = r"""
while echo ready; read -r word text; do
  stty -icanon -echo; printf '\e]7741;%s;%s\a' "$word" "$(printf "$text" | base64 -w0)"
  IFS=';' read -r -d $'\a' start verdict reply; stty icanon
  echo "<${start%$'\e'*}|$verdict|$(echo "$reply" | base64 -d)>"
done
"""


class Asker(Terminal):
    def __init__(self, machine):
        super().__init__(machine, [sys.executable, "-c", ATTACH, ASKER])

    def ask(self, request, *exchange):
        """`exchange` is a prompt, and what is typed at it."""
        self.expect("ready")
        self.type(f"{request}\r")
        if exchange:
            self.expect(exchange[0])
            self.type(exchange[1])
        self.expect("<|")  # nothing that was typed came with it
        return self.expect(">")


@pytest.fixture
def pi(machine):
    return Pi(machine)


def stand_in(machine, name, script):
    machine.write(machine.folder / "bin" / name, f"#!/bin/sh\n{script}\n", 0o755)
    machine.env["PATH"] = f"{machine.folder}/bin:{machine.env['PATH']}"


def test_a_typed_key_stays_on_the_host_and_works_until_the_logout(machine, pi):
    with ScriptedModel(key=KEY) as model:
        pi.use(model, apiKey=None)
        with Asker(machine) as box:
            assert box.ask("login nowhere").startswith("no|the host knows no such provider")
            assert box.ask("login lab", "API key", "half\x1b") == "no|"
            assert "next start" in box.ask("login lab", f"only to localhost:{model.port}", f"{KEY}x\x7f\nmore")
            assert box.ask("keys") == "ok|lab"
            assert KEY not in box.seen
        assert not (pi.folder / "auth.json").exists()

        calls = json.dumps({"command": EVERYTHING})
        assert pi.boxed(f"CALL: bash {calls}\nSAY: hello").stdout == "hello\n"
        assert model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
        assert KEY not in json.dumps(model.requests[-1].body)

        with Asker(machine) as box:
            assert box.ask("logout lab", "[y/N]", "y").startswith("ok|Removed")
        assert pi.boxed("SAY: hello", status=1).stdout == ""


def test_only_the_users_yes_fills_the_clipboard(machine, pi):
    clipboard = machine.folder / "clipboard"
    stand_in(machine, "pbcopy", f"cat > {clipboard}")
    with Asker(machine) as box:
        assert box.ask("copy no", "[y/N]", "\r") == "no|"
        assert box.ask("copy no", "[y/N]", "\x1b[?2026;2$y") == "no|"  # a terminal's reply to a query
        assert not clipboard.exists()
        assert box.ask(r"copy one\033[201~\ntwo", "[y/N]", "y") == "ok|Copied to the clipboard"
    assert clipboard.read_text() == "one[201~\ntwo"
    assert "\x1b[201~" not in box.seen


def test_the_mark_is_wiped_so_that_a_box_cannot_show_it_again(machine, pi):
    with Asker(machine) as box:
        box.ask("copy no", "[y/N]", "n")
    pyte.Stream(screen := pyte.Screen(80, 24)).feed(box.seen)  # which has one screen for both
    assert "your mark" in box.seen and "your mark" not in "".join(screen.display)


def test_a_gist_is_made_by_the_users_own_gh_after_a_yes(machine, pi):
    gist = machine.folder / "gist"
    stand_in(machine, "gh", f'{{ echo "$PWD $1 $2 $3"; cat "$4"; }} > {gist}; echo https://gist.example.test/1a')
    machine.write("bin/gh", "#!/bin/sh\nexit 1", 0o755)
    machine.env["PATH"] = f"{machine.project}/bin:{machine.env['PATH']}:{SYSTEM_PATH}"
    with Asker(machine) as box:
        assert box.ask("share page", "Type yes", "y\r") == "no|"
        assert not gist.exists()
        assert box.ask("share page", "Type yes", "yes\r") == "ok|https://gist.example.test/1a"
    assert gist.read_text() == "/ gist create --public=false\npage"


@given(st.lists(st.sampled_from([b"a", b"\x1b", b"\x1b]77", b"\x1b]0;x\x07"])), st.text(), st.integers(1, 9))
def test_a_request_is_found_however_the_stream_is_cut(pieces, text, size):
    around, sieve = b"".join(pieces), Sieve()
    stream = around + frame("copy", text) + around
    passed = b"".join(sieve.feed(stream[at : at + size]) for at in range(0, len(stream), size))
    assert (passed + sieve.held, sieve.take(), sieve.take()) == (around * 2, ("copy", text), None)


@pytest.mark.parametrize("stream", [b"\x1b]7741;copy;?\x07", frame("copy", "x" * (MAX_BYTES + 99))], ids=["bad", "big"])
def test_a_malformed_or_oversized_request_has_no_word(stream):
    assert ((sieve := Sieve()).feed(stream + b"rest"), sieve.take()) == (b"rest", ("", ""))


@pytest.mark.parametrize("rest", [b"\r\nKilled", b"\x1b[0m$ "])
def test_a_request_that_was_cut_off_hides_nothing_after_it(rest):
    assert ((sieve := Sieve()).feed(frame("copy", "abc")[:-1] + rest), sieve.take()) == (rest, ("", ""))
