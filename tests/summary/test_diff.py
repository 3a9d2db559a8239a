"""`tinny diff` shows what a run changed, and piped it is a patch."""

import json
import os
import random
import shutil

import pytest

import tinny
from support.machine import TINNY
from support.terminal import Terminal
from tinny.work.diff_lines import hunks_of
from tinny.work.diff_patch import diff_trees
from tinny.work.saved.snapshot import Snapshots
from tinny.work.saved.store import Store

NAMES = ["a", "b c", "end ", 'q"\\', "new\nline", "tab\t", "é", "\udcff", "-x", "\x1b[2J", ".gitattributes", "d/e", "f"]
LINES = [b"one\n", b"two\r\n", b"\n", b"-- a\n", b"++ b\n", b"@@ -1 +1 @@\n", b"diff --git a/old/0 b\n", b"\xff\n"]


def fill(folder, chance):
    folder.mkdir()
    for name in chance.sample(NAMES, 9):
        path = folder / (f"{name}/inner" if chance.random() < 0.15 else name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if chance.random() < 0.2 and name != ".gitattributes":
            path.symlink_to(chance.choice(["/etc/passwd", "a", "no where"]))
        else:
            lines = chance.choices(LINES, k=chance.choice([0, 0, 1, 3, 30])) if name[0] != "." else []
            path.write_bytes(b"".join(lines) + chance.choice([b"", b"", b"last"]))
            path.chmod(chance.choice([0o644, 0o755]))


def content(folder):
    return {
        path.relative_to(folder): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode & 0o100)
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def compared(here, old, new):
    store = str(here.folder / "store")
    tops = [Snapshots(str(each), None, store, f"{each}.index").take().top for each in (old, new)]
    with Store(store) as opened:
        return list(diff_trees(opened, *tops))


def test_git_apply_turns_the_old_tree_into_the_new(here):
    for seed in range(30):
        chance, old, new = random.Random(seed), here.home / f"old{seed}", here.home / f"new{seed}"
        fill(old, chance)
        fill(new, chance)
        patch = b"".join(file.patch for file in compared(here, old, new))
        here.host("git", "apply", "--whitespace=nowarn", cwd=old, input=patch, text=False)
        assert content(old) == content(new), seed


@pytest.mark.parametrize("at", [0, 1, 150_000, 299_999, 300_000])
@pytest.mark.parametrize("ending", [b"", b"x"])
def test_a_file_of_very_many_lines_gets_one_hunk_that_applies(here, at, ending):
    lines = [b"%d\n" % (number % 7) for number in range(300_000)]
    old, new = b"".join(lines) + ending, b"".join([*lines[:at], b"new", *lines[at:]]) + ending
    (hunks,) = hunks_of([(old, new)])
    file = here.write("f", old)
    here.host("git", "apply", input=b"--- a/f\n+++ b/f\n" + hunks, text=False)
    assert (file.read_bytes() == new, len(hunks) < 120) == (True, True)


def test_what_a_patch_cannot_carry_is_noted_and_the_rest_applies(machine):
    for name, data in {"text": "old\n", "image": b"\0old", "secret": "x\n", "tool": "x\n"}.items():
        machine.write(name, data, 0o644)
    copy = shutil.copytree(machine.project, machine.home / "copy")
    machine.box(
        "echo new > text; printf '\\0newer' > image; chmod 600 secret; chmod 755 tool; mkdir empty node_modules; "
        "touch node_modules/x; truncate -s 17M u-large; git init -q sub"
    )
    patch = machine.tinny("diff").stdout
    assert [line for line in patch.splitlines() if line[0] == "#"] == [
        "# added empty: empty folder",
        "# modified image: binary, 4 B -> 6 B",
        "# modified secret: mode 644 -> 600",
        "# added sub/.git: git repository",
        "# modified tool: mode 644 -> 755",
        "# added u-large: large, 17.0 MiB",
    ]
    machine.host("git", "apply", cwd=copy, input=patch)
    assert ((copy / "text").read_text(), os.access(copy / "tool", os.X_OK)) == ("new\n", True)


def test_a_run_and_paths_can_be_chosen(here):
    here.box("mkdir src; echo 1 > src/a; echo 1 > b")
    here.box("echo 2 > b")
    here.box("true")
    here.write("b", "the user's\n")
    assert here.tinny("diff").stdout == "diff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n-1\n+2\n"
    assert here.tinny("diff", "1", "--stat").stdout == "added     b      +1\nadded     src/a  +1\n2 files changed, +2\n"
    assert json.loads(here.tinny("diff", "src", "--json", "--stat").stdout) == [
        {"path": "src/a", "status": "added", "old_mode": None, "new_mode": "100644"}
        | {"insertions": 1, "deletions": 0, "note": ""}
    ]
    assert [file.path for file in tinny.diff(here.project, 1, ["b"])] == ["b"]
    assert here.tinny("diff", "3").stdout == ""
    assert "no checkpoint 9" in here.tinny("diff", "9", status=3).stderr


def test_a_terminal_gets_colour_a_pager_and_no_control_character_from_a_box(machine):
    machine.box(r"""printf 'a\033]0;x\007\r\302\233\n' > "$(printf 'n\033[2J')" """)

    def shown(*words, **env):
        with Terminal(machine, [TINNY, "diff", *words], env=env) as terminal:
            assert terminal.wait() == 0
            return terminal.seen

    assert "> \x1b[32m+a\\x1b]0;x\\x07\\r\\x9b\x1b[m" in shown(PAGER="sed 's/^/> /'")
    for words in ((), ("--stat",), ("--json",)):
        seen = shown(*words, PAGER="", NO_COLOR="1")
        assert "[2J" in seen and "\x1b" not in seen


def test_the_pager_is_never_one_that_the_box_left(machine):
    machine.box("mkdir bin; printf '#!/bin/sh\\necho planted\\n' > bin/tac; chmod +x bin/tac")
    env = {"PAGER": "tac", "PATH": f"{machine.project}/bin:bin:{machine.env['PATH']}"}
    with Terminal(machine, [TINNY, "diff", "--stat"], env=env) as terminal:
        assert (terminal.wait(), terminal.seen[:14]) == (0, "1 file changed")
