"""What tinny says on a terminal."""

import os
import subprocess
import sys
import tty

import pytest


@pytest.mark.parametrize("is_raw", [False, True])
def test_each_line_starts_at_the_left_edge_even_while_a_box_has_the_terminal(is_raw):
    master, slave = os.openpty()
    with open(master, "rb", buffering=0) as screen, open(slave, "wb") as terminal:
        if is_raw:
            tty.setraw(terminal)
        subprocess.run([sys.executable, "-c", r"from tinny.base.text import say; say('a\nb')"], stderr=terminal)
        assert [screen.readline(), screen.readline()] == [b"tinny: a\r\n", b"b\r\n"]
