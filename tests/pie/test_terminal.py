"""pie's terminal UI, used on a real terminal."""

import base64
import json
import re
from pathlib import Path

from support.emulator import Emulator
from support.machine import TINNY
from support.pie_runs import PIE, configure
from support.scripted_steps import read_turns

ESCAPE, UP, ALT_ENTER, ALT_UP, PAGE_UP = "\x1b", "\x1b[A", "\x1b\r", "\x1b[1;3A", "\x1b[5~"
WAIT = "RUN: echo wait''ing; until [ -e go ]; do sleep 0.05; done"
APPROVAL = Path(__file__).parents[2] / "examples/pie_extensions/approval.py"
IDLE = ["Working"]


def opened(machine, *words, program=PIE, **keywords):
    terminal = Emulator(machine, [*program, *words], **keywords)
    terminal.shows("% of ")
    return terminal


def prompts(model):
    return [turn.text for turn in read_turns(model.requests[-1].body) if turn.role == "user"]


def test_a_task_in_a_box_shows_thinking_calls_a_diff_and_markdown(machine, model):
    machine.write(machine.project / "a.py", "x = 1\n")
    machine.write(machine.project / "r.md", "# Plan\n\n- **first**\n\n```python\ndef f(): ...\n```\n")
    edit = json.dumps({"path": "a.py", "edits": [{"oldText": "1", "newText": "2"}]})
    with opened(machine, "--model", "deep", "--use-theme", "dark", program=[TINNY, "pie"], rows=50) as terminal:
        terminal.type(f"THINK: pondering\nCALL: edit {edit}\nRUN: cat r.md\nECHO\r")
        terminal.shows("\n pondering\n", "▎ $ cat r.md", "\n Plan\n\n • first\n\n   def f(): ...", without=IDLE)
        terminal.shows("in a box", "deep · medium")
        assert (terminal.cell("-1 x = 1").fg, terminal.cell("+1 x = 2").fg) == ("f0818a", "8fca7c")
        assert [
            cell.data for cell in terminal.screen.buffer[terminal.rows.index("▎ +1 x = 2")].values() if cell.reverse
        ] == ["2"]
        assert terminal.screen.buffer[terminal.rows.index("   def f(): ...")][3].fg == "c79af0"
        terminal.type("\x14\x1b[Z")  # Ctrl+T, Shift+Tab
        terminal.shows("Thinking…", "deep · high", without=["\n pondering\n"])
        terminal.type("\x04")
        assert terminal.wait() == 0
        assert "tinny pie --session" in terminal.seen and terminal.modes() == terminal.first_modes
    assert (machine.project / "a.py").read_text() == "x = 2\n"


def test_steering_follow_ups_escape_retries_and_compaction(machine, model):
    configure(machine, model, compaction={"keepRecentTokens": 1})
    with opened(machine) as terminal:
        terminal.type(f"{WAIT}\r")
        terminal.shows("▎ waiting", "Working", "no box")
        terminal.type("SAY: one\r")
        terminal.shows("Steering: SAY: one")
        terminal.type(ESCAPE)
        terminal.shows("Aborted", "─\n SAY: one\n─", without=[*IDLE, "Steering"])
        terminal.type(f"\x03{WAIT}\r")
        terminal.shows("Working")
        terminal.type(f"SAY: last{ALT_ENTER}SAY: first\r")
        terminal.shows("Steering: SAY: first", "Then: SAY: last")
        machine.write(machine.project / "go", "")
        terminal.shows("\n last\n", without=IDLE)
        assert prompts(model)[-2:] == ["SAY: first", "SAY: last"]
        terminal.type("FAIL: 529 1\nSAY: again\r")
        terminal.shows("Error: ", "\n again\n", without=IDLE)
        terminal.type("/compact\r")
        terminal.shows("tokens into a summary", "? of 128k")


def test_the_editor_completes_pastes_remembers_and_hands_over(machine, model):
    machine.write(machine.project / "src/my cart.py", "")
    machine.write(machine.home / ".pi/agent/keybindings.json", '{"app.editor.external": "ctrl+e"}')
    pasted = "\n".join(f"\tline {number}" for number in range(12))
    with opened(machine, env={"EDITOR": "sed -i s/see/read/"}) as terminal:
        terminal.type("see @cart")
        terminal.shows("→ src/my cart.py")
        terminal.type(f"\tand\x1b[13;2u\x1b[200~{pasted}\x1b[201~")  # Shift+Enter
        terminal.shows('see @"src/my cart.py" and\n [paste #1, 12 lines]')
        row = terminal.rows.index(" [paste #1, 12 lines]")
        terminal.until(lambda: (terminal.screen.cursor.y, terminal.screen.cursor.x) == (row, 21))
        terminal.type("\x05")
        terminal.shows("line 11")
        terminal.type("\r")
        terminal.shows("\n ok\n", without=IDLE)
        assert prompts(model) == [f'read @"src/my cart.py" and\n{pasted}']
        terminal.type("!echo o''ut; exit 3\r")
        terminal.shows("▎ out\n▎ exit status 3")
        terminal.type(f"{UP}\x17\x17")  # Ctrl+W
        terminal.shows("─\n !echo o''ut;\n─")
        terminal.type("\x03/hotk\r")
        terminal.shows("Cut the word before")
        terminal.type("\x0c")  # Ctrl+L
        terminal.shows("lab/small")
        terminal.type("smal\r")
        terminal.shows("% of 20k")


def test_escape_sequences_never_reach_the_terminal(machine, model):
    hostile = "A\x1b]52;c;ZXZpbA==\x07B\x1b[?9h\x9b2JC\x1bPq\x1b\\D &#27;[?9h\u202e"
    machine.write(machine.project / "bad", hostile)
    with opened(machine, env={"NO_COLOR": "1"}) as terminal:
        terminal.type('WITH: read {"path": "\\u001b[?9h"}\nRUN: cat bad\nECHO\r')
        terminal.shows("▎ AB2JCD", "\n AB2JCD", "read \\x1b[?9h", without=IDLE)
        terminal.type("\x04")
        terminal.wait()
        assert not re.search("\x1b]52|\x1b\\[\\?9h|\x9b|\x1bP|\u202e", terminal.seen)
        codes = {int(code or 0) for run in re.findall(r"\x1b\[([\d;]*)m", terminal.seen) for code in run.split(";")}
        assert max(codes) < 10  # no colour


def test_a_long_session_scrolls_resizes_and_copies(machine, model):
    machine.host(*PIE, "-p", "SAY: 日本語のテキストは幅が二倍です", "STREAM: 3000", input="")
    theme = {"name": "own", "vars": {"ink": "oklch(100% 0 0)"}, "colors": {"text": "ink", "userMessageBg": 17}}
    machine.write(machine.home / "looks/themes/own.json", json.dumps(theme))
    configure(machine, model, packages=[str(machine.home / "looks")])
    with opened(machine, "-c", "--use-theme", "own") as terminal:
        terminal.shows("w2999")
        assert terminal.cell("w2999").fg == "ffffff"
        terminal.type(PAGE_UP)
        terminal.shows("more below", without=["w2999"])
        terminal.type("\x1b[1;5H")  # Ctrl+Home
        terminal.shows("w0 w1")
        assert terminal.cell("STREAM").bg == "00005f"
        row = terminal.rows.index("▎ STREAM: 3000") + 1
        terminal.type(f"\x1b[<0;1;{row}M\x1b[<32;8;{row}M\x1b[<0;8;{row}m")
        terminal.until(lambda: f"]52;c;{base64.b64encode(b'STREAM').decode()}" in terminal.seen)
        terminal.resize(30, 16)
        terminal.shows("\n 日本語のテキス\n トは幅が二倍で\n す\n")
        terminal.resize(2, 3)
        terminal.type("x\x1b[1;5F")
        terminal.shows("…")
        terminal.resize(30, 80)
        terminal.shows("w2999", "─\n x\n─", without=["Traceback"])
        terminal.hang_up()
        assert terminal.process.wait(30) in (0, 129)


def test_a_theme_that_is_picked_replaces_that_of_the_command_line(machine, model):
    with opened(machine, "--use-theme", "dark") as terminal:
        terminal.type("/settings theme\r")
        terminal.shows("→ Theme  dark")
        terminal.type("\r")
        terminal.shows("→ dark")
        terminal.type("light\r")
        terminal.shows("→ Theme  light")
        terminal.until(lambda: terminal.cell("pie 0").fg == "0b7285")


def test_an_extension_asks_once_the_project_is_trusted(machine, model):
    machine.write(machine.project / ".pi/extensions/ask.py", APPROVAL.read_text() + "print('printed at load')")
    with opened(machine) as terminal:
        terminal.shows("→ Trust")
        terminal.type("\r")
        terminal.shows("printed at load")
        terminal.type("RUN: touch made\r")
        terminal.shows("Allow bash?\n touch made", "→ No")
        terminal.type("\r")
        terminal.shows("▎ The user did not allow", without=IDLE)
    assert not (machine.project / "made").exists()
