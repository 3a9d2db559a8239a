"""How soon a second draft of the same state is ready, beside `git worktree add`. Arguments are counts of files."""

import itertools
import os
import statistics
import subprocess
import sys
import time

from harness import TINNY, make_repository, report, scratch_user

import tinny
from tinny.work.drafts.opening import OpenDraft
from tinny.work.drafts.record import claim

names = (f"try{number}" for number in itertools.count())


def run(*argv, cwd=None):
    subprocess.run(argv, cwd=cwd, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def timed(step, *arguments, **keywords):
    began = time.perf_counter()
    step(*arguments, **keywords)
    return (time.perf_counter() - began) * 1000


def make_draft(spec):
    OpenDraft(spec, spec.projects[0], spec.draft, claim(spec.state, spec.draft, "make")).close()


def one_round(home):
    worktree = f"{home}/{next(names)}"
    return {
        "draft": timed(make_draft, tinny.Box(draft=next(names)).spec),
        "worktree": timed(run, "git", "worktree", "add", "--detach", worktree),
        "draft and box": timed(run, TINNY, "run", "--draft", next(names), "--", "true"),
        "box in worktree": timed(run, TINNY, "run", "--", "true", cwd=worktree),
    }


with scratch_user() as env:
    os.environ.clear()
    os.environ.update(env)
    for files in map(int, sys.argv[1:] or (300, 50_000)):
        os.chdir(make_repository(env, files))
        first = timed(run, TINNY, "run", "--draft", next(names), "--", "true")
        rounds = [one_round(env["HOME"]) for _ in range(15 if files < 5000 else 3)]
        times = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        print(f"first draft and its box, {files} files: {first:.0f} ms")
        report(f"second draft, {files} files", times["draft"], "git worktree add", times["worktree"], 2)
        both = times["worktree"] + times["box in worktree"]
        report(f"second draft and its box, {files} files", times["draft and box"], "a worktree and its box", both, 1)
    os.chdir("/")
    subprocess.run(["chmod", "-R", "u+rwX", env["HOME"]], check=True)  # the kernel leaves an overlay's scratch closed
