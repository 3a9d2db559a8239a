"""How the terminal UI lays out text."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tinny.pie.tui.blocks import Look
from tinny.pie.tui.colors import color_of
from tinny.pie.tui.editor import Editor
from tinny.pie.tui.keymap import Keymap
from tinny.pie.tui.markdown import rendered
from tinny.pie.tui.pieces import LIMIT
from tinny.pie.tui.text import clean, plain, width_of, wrap
from tinny.pie.tui.transcript import Transcript

PARTS = st.sampled_from(
    [*"ab 日é\n\t\x1b\x9b\r[]*`|>#-", "e\u0301", "\n\n", "```", "&#27;", "&#x202e;", "1. ", "x" * 30]
)
TEXTS = st.lists(PARTS, max_size=60).map("".join)


@given(TEXTS, st.integers(2, 40))
def test_wrapping_fits_and_loses_nothing(text, width):
    rows = wrap([("", clean(text))], width)
    assert max(map(width_of, rows)) <= width
    assert "".join("".join(map(plain, rows)).split()) == "".join(clean(text).split())


@given(TEXTS, st.integers(1, 40))
def test_markdown_gives_only_printable_text(text, width):
    assert all(plain(line).isprintable() for line in rendered(clean(text), width))


@settings(max_examples=8, deadline=None)
@given(st.integers(1, 4000))
def test_a_long_reply_looks_the_same_in_pieces(step):
    code = "".join(f"x{number} = {number}\n" for number in range(500))
    text = "Some *words* here.\n\n" * 200 + f"```py\n{code}```\n\n1. a\n2. b\n\nThe end."
    transcript = Transcript()
    changes = [{"type": "text_delta", "delta": text[at : at + step]} for at in range(0, len(text), step)]
    for change in [{"type": "text_start"}, *changes]:
        transcript.follow({"type": "message_update", "assistantMessageEvent": {**change, "contentIndex": 0}})
    lines = [plain(line)[1:] for block in transcript.blocks for line in block.lines(Look(60, True))]
    assert lines[1:] == list(map(plain, rendered(text, 58)))
    assert max(len(block.text) for block in transcript.blocks) <= LIMIT


def test_a_table_becomes_a_list_when_narrow():
    table = "| Name | Purpose |\n|---|---|\n| gate | guards |"
    assert [plain(line).rstrip() for line in rendered(table, 40)] == [
        "Name │ Purpose",
        "─────┼────────",
        "gate │ guards",
    ]
    assert list(map(plain, rendered(table, 12))) == ["Name: gate", "Purpose: ", "guards"]


def test_the_colour_forms_of_theme_files():
    forms = ["#0af", 1, 39, 244, "", "oklch(62.8% 0.2577 29.23)", "okhsl(0 0% 100%)"]
    assert list(map(color_of, forms)) == ["#0af", "ansired", "#00afff", "#808080", "default", "#ff0000", "#ffffff"]


KEYS = "x up down left right backspace delete alt+b alt+f alt+d ctrl+w ctrl+u ctrl+k ctrl+y ctrl+] #".split()


@given(st.lists(st.sampled_from(KEYS), max_size=8), st.sampled_from([12, 80]))
@example(["ctrl+w"], 80)
@example(["up", "down", "x"], 12)
@example(["up", "left", "down", "x"], 80)
def test_no_key_breaks_the_mark_of_a_paste(keys, width):
    editor, keymap, pasted = Editor("see this\n"), Keymap("/nonexistent", print), "line\n" * 12
    editor.paste(pasted)
    editor.lines(width, 10)
    for key in keys:
        editor.press(key, keymap)
        assert set(editor.text.replace(pasted, "")) <= set("see this\nx#")
