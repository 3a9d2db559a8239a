"""The line that shows long work."""

import sys

from support.emulator import Emulator
from support.terminal import Terminal

# Each `step()` lasts until the test sends a line.
START = """
import sys
from tinny.base.progress import Progress
from tinny.base.text import say
step = sys.stdin.readline
"""


def program(text):
    return ["sh", "-c", 'stty -echo; exec "$@"', "sh", sys.executable, "-c", START + text]


def test_it_fits_one_row_gives_way_to_messages_and_leaves_no_trace(machine):
    text = """
print("unfinished", end="", flush=True)
with Progress("outer") as outer:
    outer.detail = "\\x1b[2J" + "語" * 50
    step()
    with Progress("inner") as inner:
        inner.advance(files=2, size=2048)
        step()
    say("news")
    step()
print("done")
"""
    with Emulator(machine, program(text), columns=40) as terminal:
        terminal.shows("unfinished\ntinny: outer, ", "\\x1b[2J語")
        terminal.type("\n")
        terminal.shows("tinny: inner, ", "s: 2 files, 2.0 KiB", without=["outer"])
        terminal.type("\n")
        terminal.shows("tinny: news\ntinny: outer, ")
        terminal.type("\n")
        assert terminal.wait() == 0
        assert terminal.text.strip() == "unfinished\ntinny: news\ndone"


def test_a_pipe_and_a_dumb_terminal_get_none(machine):
    text = "import time\nwith Progress('work'): time.sleep(1.5)"
    with Terminal(machine, program(text), env={"TERM": "dumb"}) as terminal:
        assert machine.host(sys.executable, "-c", START + text).stderr == ""
        assert (terminal.wait(), terminal.seen, terminal.progress) == (0, "", [])


def test_the_work_is_done_when_no_thread_can_be_started(machine):
    text = "import threading\nthreading.stack_size(1 << 60)\nwith Progress('work', logged=True): print('done')"
    assert machine.host(sys.executable, "-c", START + text).stdout == "done\n"
