"""What a box prints can draw on the terminal, and cannot act beyond it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.keeper.escapes import MAX_SEQUENCE, EscapeFilter

DRAWS = [
    *b"\x1b[1;38:2::1:2:3m \x1b[?2026h \x1b[>1u \x1b[6n \x1b[?2026$p \x1b[16t \x1b[22;0t \x1b7 \x1b(0 \x1bM \a".split(),
    b"\x1b[2 q",
    "é ✳ ❯ 日本\r\n".encode(),  # noqa: RUF001
    b"\xe9t\xe9.",  # Latin-1
    "\x1b]0;✳ a title\a".encode(),
    b"\x1b]11;?\x1b\\",
    b"\x1b]8;id=1;https://example.test/?a=b\x1b\\",
    b"\x1b]8;;\a",
    b"\x1b]9;4;3\a",
    b"\x1b]9;2 tests failed\a",
    b"\x1b]777;notify;Agent;done\a",
    b"\x1b]133;A\a",
    b"\x1b]1337;File=inline=1;width=auto;name=YQ==:AAAA\a",
    b"\x1bP+q544e\x1b\\",
    b"\x1bPq#0;2;0;0;0~~\x1b\\",
    b"\x1bPq\r\n#0;2;0;0;0" + b"~~~~~~~~-\r\n" * 200 + b"\x1b\\",
    b"\x1b_Ga=T,f=100,t=d,m=1;" + b"A" * 4096 + b"\x1b\\",
]
ACTS = {
    "read the clipboard": b"\x1b]52;c;?\a",
    "write it": b"\x1b]52;c;YQ==\x1b\\",
    "with a zero": b"\x1b]052;c;?\a",
    "through tmux": b"\x1bPtmux;\x1b\x1b]52;c;?\a\x1b\\",
    "kitty's clipboard": b"\x1b]5522;type=read;dGV4dA==\x1b\\",
    "iTerm2's": b"\x1b]1337;CopyToClipboard=\a",
    "download": b"\x1b]1337;File=name=YQ==:AAAA\a",
    "download after all": b"\x1b]1337;File=inline=1;inline=0:AAAA\a",
    "send a file": b"\x1b]5113;ac=receive\x1b\\",
    "read a file": b"\x1b_Ga=T,t=f;L2E=\x1b\\",
    "remove a file": b"\x1b_Gt=d,t=t;L2E=\x1b\\",
    "control kitty": b"\x1bP@kitty-cmd{}\x1b\\",
    "start a program": b'\x1b]9;7;"calc"\a',
    "link to one": b"\x1b]8;;file:///app/run.command\a",
    "choose a new tab's folder": b"\x1b]7;file:///app\a",
    "type the title": b"\x1b[21t",
    "move the window": b"\x1b[3;0;0t",
    "read the screen": b"\x1b[1;1;1;1;1;1*y",
    "print": b"\x1b[5i",
    "program a key": b"\x1bP1;1|17/6c73\x1b\\",
    "recolour the Linux console": b"\x1b]P1ff0000\x1b]R",
    "answer back": b"\x05",
    "leave UTF-8": b"\x1b%@",
}


def filtered(stream, size):
    passing = EscapeFilter()
    return b"".join(passing.feed(stream[at : at + size]) for at in range(0, len(stream), size))


@pytest.mark.parametrize("sequence", ACTS.values(), ids=ACTS)
def test_what_acts_outside_the_screen_is_taken_out(sequence):
    assert filtered(b"a" + sequence + b"b", 1) == filtered(b"a" + sequence + b"b", 999) == b"ab"


@given(st.lists(st.sampled_from([*DRAWS, *ACTS.values()])), st.integers(1, 5000))
def test_what_draws_passes_however_the_stream_is_cut(pieces, size):
    assert filtered(b"".join(pieces), size) == b"".join(piece for piece in pieces if piece in DRAWS)


PARTS = [b"\x1b", b"]", b"52;c;?", b"\a", b"\\", b"[", b"\x05", b"\x18", b"\n", b"\xc2", b"\x9d", b"0;", b"P", b"\x7f"]


@given(st.lists(st.sampled_from([*PARTS, b"\x1b]", b"\x1b[21t"]), max_size=30), st.integers(1, 9))
def test_taking_a_sequence_out_joins_no_other(pieces, size):
    passed = filtered(b"".join(pieces) + b"\n", size)
    assert filtered(passed, 999) == passed
    assert b"\x1b]52" not in passed and b"\x9d" not in passed


def test_a_sequence_without_end_is_not_kept_and_hides_only_its_line():
    assert filtered(b"\x1b]0;" + b"a" * (MAX_SEQUENCE + 99_999) + b"\r\nnext", 1 << 16) == b"\r\nnext"
