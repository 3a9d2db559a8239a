"""What pie's tools promise beyond being like Pi's."""

import asyncio
import base64
import io
import os
import shutil
import signal
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.pie_tools import Toolbox
from tinny.base.problem import Problem
from tinny.pie.abort import Abort, Aborted
from tinny.pie.tools.arguments import check_arguments
from tinny.pie.tools.bash import run_user_command
from tinny.pie.tools.diffs import describe, lines_of, spliced
from tinny.pie.tools.globs import glob_matcher
from tinny.pie.tools.protocol import Tool, ToolError
from tinny.pie.tools.replacing import plan_edits
from tinny.pie.tools.selection import BUILTIN, select_tools


@pytest.fixture
def box(tmp_path):
    (tmp_path / "work").mkdir()
    return Toolbox(tmp_path / "work")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\nd", "b\nc\n", "x\ny\nz\n", b"a\r\nx\r\ny\r\nz\r\nd"),
        (b"a\nb\r\nc\nd\r\n", "a\nb\nc\nd", "a\nB\nC\nd", b"a\nB\r\nC\nd\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\n\xff\xe9\n", "\ufeffa", "b", b"\xef\xbb\xbfb\n\xff\xe9\n"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (
            "\u201ca\u201d = 1  \r\nb\xa0\n".encode(),
            '"a" = 1\nb',
            '"a" = 2\nb',
            "\u201ca\u201d = 2  \r\nb\xa0\n".encode(),
        ),
        (b"a\nc\n", "a \nc", "a b\nc", b"a b\nc\n"),
        (b"a\rb\r", "a\rb", "a\rc", b"a\rc\r"),
    ],
)
def test_an_edit_changes_only_what_was_asked(box, before, old, new, after):
    box.fill({"f": before})
    box.call("edit", path="f", edits=[{"oldText": old, "newText": new}])
    assert (box.folder / "f").read_bytes() == after


WORDS = st.text("ab \t\u2019\xe9\udcff", max_size=4)


@given(
    st.lists(st.tuples(WORDS, st.sampled_from(["\n", "\r\n"]), st.none() | WORDS), min_size=1, max_size=12), st.data()
)
def test_every_line_keeps_its_ending_and_untouched_lines_their_bytes(rows, data):
    low = data.draw(st.integers(0, len(rows) - 1))
    high = data.draw(st.integers(low + 1, len(rows)))
    old = [f"<{at}>{word}" for at, (word, _, _) in enumerate(rows)]
    new = [f"<{at}>{now}" if now is not None and low <= at < high else old[at] for at, (_, _, now) in enumerate(rows)]
    before, after = ("\ufeff" + "".join(a + b[1] for a, b in zip(side, rows, strict=True)) for side in (old, new))
    assert spliced(before, plan_edits(before, [("\n".join(old[low:high]), "\n".join(new[low:high]))])) == after


@given(*[st.text("ab\n", max_size=30)] * 4)
def test_an_edit_is_a_replacement_and_its_patch_says_the_same(head, old, new, tail):
    before, after = f"{head}<{old}{tail}", head + new + tail
    splices = plan_edits(before, [(f"<{old}", new)])
    assert spliced(before, splices) == after
    lines, result, at = lines_of(before), [], 0
    for row in lines_of(describe("f", before, splices)["patch"].replace("\n\\ No newline at end of file", "$"))[2:]:
        if row[0] == "@":
            start = int(row[4:].split(",")[0]) - 1
            result, at = result + lines[at:start], start
        else:
            at += row[0] != "+"
            result += [row[1:].removesuffix("$\n")] * (row[0] != "-")
    assert "".join(result + lines[at:]) == after


@pytest.mark.parametrize(
    ("old", "complaint"), [("x", "not in the file"), ("aa", "more than once"), ("", "empty"), ("bc", "overlap")]
)
def test_one_bad_edit_stops_them_all(box, old, complaint):
    box.fill({"f": "aaabcd"})
    with pytest.raises(ToolError, match=complaint):
        box.call("edit", path="f", edits=[{"oldText": "cd", "newText": "y"}, {"oldText": old, "newText": "z"}])
    assert (box.folder / "f").read_text() == "aaabcd"


def test_parallel_edits_through_links_all_land_and_keep_the_file(box):
    box.fill({"f": "".join(f"<{n}>" for n in range(30))})
    (box.folder / "f").chmod(0o751)
    (box.folder / "soft").symlink_to("f")
    (box.folder / "hard").hardlink_to(box.folder / "f")

    async def all_at_once():
        names = ["f", "soft", "hard"] * 10
        await asyncio.gather(*(box.start("edit", path=f, oldText=f"<{n}>", newText="x") for n, f in enumerate(names)))

    asyncio.run(all_at_once())
    assert [(box.folder / name).read_text() for name in ("f", "soft", "hard")] == ["x" * 30] * 3
    assert (box.folder / "soft").is_symlink() and (box.folder / "f").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("path", ["fifo", "/dev/zero"])
@pytest.mark.parametrize("name", ["read", "write", "edit", "grep"])
def test_what_may_never_end_is_refused(box, name, path):
    os.mkfifo(box.folder / "fifo")
    with pytest.raises(ToolError, match="not a regular file"):
        box.call(name, path=path, content="", oldText="a", newText="b", pattern="a")


def test_lines_are_counted_across_the_pieces_of_a_large_file(box):
    box.fill({"f": "".join(f"{n:0999}\n" for n in range(1, 3001))})
    assert [int(line) for line in box.text("read", path="f", offset=1047, limit=4).split("\n")[:4]] == [
        *range(1047, 1051)
    ]


@pytest.mark.parametrize(
    ("kind", "size", "sent"), [("PNG", (8, 4), (8, 4)), ("BMP", (8, 4), (8, 4)), ("JPEG", (4000, 20), (2000, 10))]
)
def test_images_are_sent_in_a_form_that_providers_take(box, kind, size, sent):
    Image.new("RGB", size).save(box.folder / "shot 1\u202fPM.x", kind)
    image = box.call("read", path="shot 1 PM.x")["content"][1]
    picture = Image.open(io.BytesIO(base64.b64decode(image["data"])))
    assert (image["mimeType"], picture.format, picture.size) == ("image/png", "PNG", sent)


def test_a_broken_image_is_not_sent(box):
    box.fill({"f.png": b"\x89PNG\r\n\x1a\nno more"})
    (only,) = box.call("read", path="f.png")["content"]
    assert "Image omitted" in only["text"]


def wait_until_gone(pid):
    while subprocess.run(["ps", "-ostat=", "-p", pid.strip()], capture_output=True).stdout[:1] not in (b"", b"Z"):
        pass


def test_a_command_that_never_ends_is_ended_with_its_children(box):
    with pytest.raises(ToolError, match=r"so far\n\n\nCommand timed out after 1 seconds"):
        Toolbox(box.folder, shellTimeoutSeconds=1).call("bash", command="sleep 999 & echo $! >pid; echo so far; wait")
    wait_until_gone((box.folder / "pid").read_text())


def test_an_abort_ends_the_group_and_keeps_the_output(box):
    async def abort():
        command = r"trap '' TERM; sleep 999 & printf '\033[1m%s\r\n' $!; wait"
        task = asyncio.create_task(run_user_command(box.settings, command, str(box.folder), lambda _: task.cancel()))
        return await task

    result = asyncio.run(abort())
    assert result == {"output": f"{int(result['output'])}\n", "cancelled": True, "truncated": False}
    wait_until_gone(result["output"])


def test_the_model_sees_what_an_aborted_command_had_printed(box):
    async def abort():
        step = asyncio.create_task((switch := Abort()).guard(lambda: box.start("bash", command="echo a; sleep 999")))
        while len(box.updates) < 2:
            await asyncio.sleep(0.01)
        switch.request()
        await step

    with pytest.raises(Aborted, match=r"^a\n\n\nCommand aborted$"):
        asyncio.run(abort())


def test_neither_input_nor_a_background_child_is_waited_for(box):
    os.kill(int(box.text("bash", command="cat; sleep 999 & echo $!")), signal.SIGKILL)
    assert box.text("bash", command="while echo on; do sleep 0.01; done &").startswith("on\n")


def test_a_flood_is_bounded_in_memory_and_on_disk(box):
    tracemalloc.start()
    result = box.call("bash", command="head -c 60000000 /dev/zero")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    saved = Path(result["details"]["fullOutputPath"])
    facts = saved.stat()
    saved.unlink()
    assert (facts.st_size, facts.st_mode & 0o777) == (50_000_000, 0o600)
    assert result["details"]["truncation"]["totalBytes"] == 60_000_000 and peak < 20_000_000
    assert "The first 50 MB" in result["content"][0]["text"]


def test_commands_get_this_sessions_variables_and_the_prefix(box, monkeypatch):
    monkeypatch.setenv("PI_SESSION_FILE", "of an outer agent")
    box = Toolbox(box.folder, shellCommandPrefix="x=1")
    box.env["PI_MODEL"] = "m"
    assert box.text("bash", command="echo $x $PI_MODEL $PI_SESSION_FILE") == "1 m\n"


@pytest.mark.parametrize("ripgrep", [True, False])
def test_searches_skip_what_git_ignores(box, monkeypatch, ripgrep):
    assert shutil.which("rg")
    if not ripgrep:
        monkeypatch.setenv("PATH", "/nowhere")
    names = "a.py a.log keep.log build/b.py src/build/c.py src/d.py src/e.txt src/f.log .git/g .hidden json.py".split()
    box.fill(dict.fromkeys(names, "one\r\nHit(\r\nthree\r\n") | {"binary": "\0Hit("})
    box.fill({".gitignore": "*.log\r\n!keep.log\r\n/build/\r\n", "src/.gitignore": "d.py\n"})

    def files(**more):
        return sorted(row.split(":")[0] for row in box.text("grep", pattern=r"Hit\($", **more).split("\n"))

    assert files() == [".hidden", "a.py", "json.py", "keep.log", "src/build/c.py", "src/e.txt"]
    assert files(glob="*.log") == ["keep.log"]
    assert files(glob="src/**/*.{py,txt}") == ["src/build/c.py", "src/e.txt"]
    assert files(path="src", glob="!build") == ["e.txt"]
    found = box.text("grep", pattern="hit(", path="a.py", literal=True, ignoreCase=True, context=1)
    assert found == "a.py-1- one\na.py:2: Hit(\na.py-3- three"
    assert box.call("grep", pattern="Hit", limit=2)["details"] == {"matchLimitReached": 2}
    with pytest.raises(ToolError, match="reg"):
        box.call("grep", pattern="(")
    assert box.text("find", pattern="*.PY") == "No files found matching pattern"
    assert box.text("find", pattern="*.py") == "a.py\njson.py\nsrc/build/c.py"
    assert box.text("find", pattern="*", path="src") == ".gitignore\nbuild/\nbuild/c.py\ne.txt"


def test_no_glob_takes_long():
    assert not glob_matcher("**/" * 30 + "*a" * 30 + "b")("a/" * 60 + "a" * 200)


def test_bad_arguments_are_all_named():
    schema = {"type": "object", "required": ["a", "text"], "additionalProperties": False}
    schema["properties"] = {"n": {"type": "array", "items": {"minimum": 1}}, "text": {"type": "string"}}
    with pytest.raises(ToolError) as caught:
        check_arguments(Tool({"name": "t", "parameters": schema}, None), {"n": [1, 0], "x": 1, "text": None})
    assert [line[4:] for line in str(caught.value).split("\n")[1:5]] == [
        "a: is required",
        "n.1: must be at least 1",
        "x: is not allowed",
        "text: expected string, got null",
    ]


@pytest.mark.parametrize(
    ("setting", "flags", "active"),
    [
        (None, {}, "read bash edit write own"),
        ([], {}, "own"),
        (["-bash", "+grep"], {"tools": ["+ls", "-own"]}, "read edit write grep ls"),
        (["ls"], {"tools": ["*r*"], "exclude_tools": ["w*"]}, "read grep"),
        (None, {"no_builtin_tools": True}, "own"),
        (None, {"no_tools": True}, ""),
    ],
)
def test_tool_selection(setting, flags, active):
    settings = {} if setting is None else {"defaultTools": setting}
    assert select_tools([*BUILTIN, "own"], settings, **flags) == active.split()


def test_names_and_changes_cannot_be_mixed():
    with pytest.raises(Problem, match="mixes"):
        select_tools(BUILTIN, {}, tools=["read", "+ls"])
