"""Whatever a box does to its git directory, or says about it, the host's repository stays whole."""

import contextlib
import json
import random

from support.garbage import damaged, each_change
from tinny.guest.git_side import GitError, State
from tinny.keeper.capture import Completed
from tinny.work.git.far_side import FarSide
from tinny.work.git.merge import Agreed, merge

MAIN, OLD, NEW = "refs/heads/main", "a" * 40, "b" * 40


def test_any_report_is_merged_or_refused():
    index = {"a": f"100644 {NEW} 0 "}
    state = vars(State(MAIN, {MAIN: NEW}, index, {NEW: "a"}, [OLD], "", MAIN, False, "1"))
    merged = 0
    whole = {"state": state, "lfs": {"c" * 64: 1}, "worktrees": {"a": "/a"}, "modules": ["a"], "left": [OLD]}
    for report in each_change(whole):
        answer = Completed(0, json.dumps(report).encode(), b"")
        with contextlib.suppress(GitError):
            box = FarSide("/view", lambda *_, answer=answer: answer).read(abandoned=False).state
            base, host = Agreed(MAIN, {MAIN: OLD}, {}, [], []), State(MAIN, {MAIN: OLD}, {}, {}, [])
            change = merge(base, host, box, (), hold=False).host
            assert change.refs in ({}, {MAIN: (OLD, NEW)}) and change.index in ({}, index), report
            merged += 1
    assert merged


def test_damaged_files_in_the_view_leave_the_history(machine):
    chance = random.Random(1)
    for number in range(6):
        machine.repository(project := machine.project / str(number), {"a": "a\n"})
        tip = machine.git("rev-parse", "HEAD", cwd=project).strip()
        files = {name: (project / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")}
        files |= dict.fromkeys(("refs/heads/b", "refs/stash", "shallow", "MERGE_HEAD"), f"{tip}\n".encode())
        files |= {"packed-refs": f"{tip} refs/tags/a\n".encode(), "worktrees/w/gitdir": f"{project}/w/.git\n".encode()}
        files |= {"logs/refs/stash": f"{'0' * 40} {tip} a <a@b> 1 +0000\ta\n".encode()}
        files |= dict.fromkeys(("rebase-merge/head-name", "worktrees/w/HEAD", "modules/m/HEAD"), b"ref: refs/heads/b\n")
        broken = chance.sample(sorted(files), 2)
        for name in {*broken, *chance.sample(sorted(files), 4)}:
            machine.write(project / "put" / name, damaged(files[name], chance) if name in broken else files[name])
        script = (
            "git commit -q --allow-empty -m b; cp -r put/. .git; mkdir w; echo gitdir: $PWD/.git/worktrees/w >w/.git"
        )
        result = machine.box(script, cwd=project)
        assert "Traceback" not in result.stderr and result.stderr.replace("\n", "").isprintable(), result.stderr
        machine.git("fsck", "--strict", cwd=project)
        machine.git("merge-base", "--is-ancestor", tip, "main", cwd=project)


def test_a_vast_index_in_a_boxs_repository_is_never_read(machine):
    machine.repository()
    capped = ("prlimit", f"--as={2 << 30}")
    machine.host(*capped, *machine.run_argv("git init -q inner; truncate -s 3G inner/.git/index"))
    machine.host(*capped, *machine.run_argv("true"))
