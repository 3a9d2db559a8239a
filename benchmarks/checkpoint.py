"""What a checkpoint and an undo cost, beside git doing the nearest thing."""

import os
import shutil
import statistics
import subprocess
import time

from harness import TINNY, make_repository, report, scratch_user

from tinny.host.project import find_project
from tinny.work.saved.checkpoints import Checkpoints


def checkpoint():
    """In this process: a run pays for starting Python anyway, and benchmarks/start.py counts that."""
    project = find_project(".")
    checkpoints = Checkpoints(project.root, project.repository, project.state)
    checkpoints.abandon(checkpoints.begin("benchmark")[0])


def command(*argv):
    return lambda: subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def compare(what, rounds, ours, peer_name, theirs, target="none", prepare=(lambda: None, lambda: None)):
    """They take turns, so that both meet the same noise."""
    times = [], []
    for _ in range(rounds):
        for first, action, taken in zip(prepare, (ours, theirs), times, strict=True):
            first()
            began = time.perf_counter()
            action()
            taken.append((time.perf_counter() - began) * 1000)
    report(what, statistics.median(times[0]), peer_name, statistics.median(times[1]), target)


def edit():
    with open("package0/module0/file0.py", "a") as file:
        file.write("pass\n")


def measure(files):
    status, in_box = command("git", "status", "--porcelain"), (TINNY, "run", "--", "sh", "-c")
    shadow = command("sh", "-c", "git init -q ../shadow && git --git-dir=../shadow/.git --work-tree=. add .")
    compare(f"first checkpoint, {files} files", 1, checkpoint, "git add to a new repository", shadow)
    shutil.rmtree("../shadow")
    compare(f"warm checkpoint, {files} files", 15, checkpoint, "git status", status, "at least 0.5")
    compare(f"one changed file, {files} files", 9, checkpoint, "git status", status, prepare=(edit, edit))
    undo, reset = command(TINNY, "undo", "--force"), command("git", "reset", "--hard")
    for what, rounds, script in (("one file", 5, "rm package0/module0/file0.py"), ("all files", 1, "rm -r package*")):
        prepare = command(*in_box, script), command("sh", "-c", script)
        compare(f"undo of {what}, {files} files", rounds, undo, "git reset --hard", reset, prepare=prepare)


with scratch_user() as env:
    os.environ.clear()
    os.environ.update(env)
    for files in (300, 50_000):
        os.chdir(make_repository(env, files))
        measure(files)
