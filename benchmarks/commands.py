"""Every command that needs no person, and every call of the Python API, for a new user and for one with a long history.

Each list is a day's round that leaves things as it found them, so it can be repeated.
"""

import contextlib
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from harness import TINNY, apply_workspace, scratch_user
from pie_setup import use_model

import tinny
from tinny import dock
from tinny.cli.table import COMMANDS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.scripted_model import ScriptedModel

ROUNDS = 5
SIZES = {"small": (100, 1), "large": (10_000, 100)}  # files; and runs, workspaces, allowed hosts and prompts so far
NOT_TIMED = {"acp", "open", "create", "add", "install", "dock attach", "dock answer", "dock abort", "dock compact"}
NOT_TIMED |= {"agent-profile discover", "agent-profile finder"}
EDIT = "date +%N >>notes.txt"
ROUND = f"""
help
agent-guide
completion bash
detect-host
doctor
explain
trust --force
allow docs.example.test
audit
ports
run sh -c '{EDIT}'
pie -p 'SAY: hi'
checkpoints
run sh -c '{EDIT}'
diff
undo --force
run --draft one sh -c '{EDIT}'
drafts
review --no-open
land one --force
run --draft two sh -c '{EDIT}'
drop two --force
apply spare < workspace
show spare
list
run -w spare true
stop spare --force
delete spare --force
cleanup --force
container-profile apply spare < profile
container-profile list
container-profile show spare
container-profile delete spare --force
agent apply spare < agent
agent list
agent show spare
agent delete spare --force
agent-profile add spare --agent 'Claude Code'
agent-profile list
agent-profile show spare
agent-profile delete spare --force
dock skill
dock models
dock spawn --name spare
dock stop spare
dock rm spare --force
dock start old
dock send old 'SAY: hi'
dock wait old PRINTED
dock ls
dock show old
dock logs old
dock stop old
dock set old --thinking off
""".strip().splitlines()


def fill(project, files):
    """Folders of uneven depth and breadth, and files of uneven size."""
    chance, folders = random.Random(files), [project]
    for number in range(files):
        if chance.random() < 0.1:
            folders.append(chance.choice(folders) / f"part{number}")
            folders[-1].mkdir()
        (chance.choice(folders) / f"{number}.txt").write_text(f"line {number}\n" * int(chance.lognormvariate(4, 1.5)))
    (project / ".agent-sandbox.toml").write_text("# nothing more\n")
    time.sleep(1)  # git re-reads files that are as new as its index
    subprocess.run("git init -q && git add . && git commit -qm first", shell=True, check=True)


def live_a_while(project, times):
    dock.spawn("old", project)
    for number in range(times):
        apply_workspace(dict(os.environ), f"w{number}", {"projects": [str(project)]})
        dock.wait("old", dock.send("old", f"RUN: {EDIT}"))
    dock.stop("old")
    subprocess.run([TINNY, "allow", *(f"{n}.example.test" for n in range(times))], capture_output=True, check=True)


def commands(project, timed):
    inputs = {
        "workspace": {"projects": [str(project)]},
        "profile": {"description": "spare", "base_image": "debian:12", "user": "dev"},
        "agent": {"package": "spare@1", "binary": "spare"},
    }
    printed = ""
    for line in ROUND:
        words, _, source = line.replace("PRINTED", printed).partition(" < ")
        with timed(words if words.startswith("run") else name_of(words)):
            done = subprocess.run(
                [TINNY, *shlex.split(words)],
                input=json.dumps(inputs.get(source)) * bool(source),
                text=True,
                capture_output=True,
            )
        assert done.returncode == 0, f"{line}: {done.stdout}{done.stderr}"
        printed = done.stdout.strip()


def name_of(line):
    return next(command.name for command in COMMANDS if f"{line} ".startswith(f"{command.name} "))


def calls(timed):
    def call(name, function, *arguments, **keywords):
        with timed(name):
            result = function(*arguments, **keywords)
            return list(result) if name == "tinny.diff" else result

    box = call("Box", tinny.Box)
    call("Box.explain", box.explain)
    call("Box.start", box.start)
    call("Box.run", box.run, ["sh", "-c", EDIT])
    call("tinny.publish", tinny.publish, [47999])
    call("tinny.ports", tinny.ports)
    call("tinny.withdraw", tinny.withdraw, 47999)
    call("Box.stop", box.stop)
    for name in ("checkpoints", "diff", "undo"):
        call(f"tinny.{name}", getattr(tinny, name))
    for ending, keywords in (("land", {}), ("drop", {"force": True})):
        with tinny.Box(draft="three") as box:
            box.run(["sh", "-c", EDIT])
        call("tinny.drafts", tinny.drafts)
        call("tinny.review", tinny.review)
        call(f"tinny.{ending}", getattr(tinny, ending), "three", **keywords)
    call("tinny.list_boxes", tinny.list_boxes)
    call("tinny.cleanup", tinny.cleanup)
    call("dock.start", dock.start, "old")
    call("dock.wait", dock.wait, "old", call("dock.send", dock.send, "old", "SAY: hi"))
    call("dock.ls", dock.ls)
    call("dock.show", dock.show, "old")
    call("dock.stop", dock.stop, "old")


def main():
    assert {command.name for command in COMMANDS} == NOT_TIMED | set(map(name_of, ROUND))
    times = defaultdict(lambda: defaultdict(list))
    for size, (files, history) in SIZES.items():

        @contextlib.contextmanager
        def timed(what, size=size):
            began = time.perf_counter()
            yield
            times[what][size].append((time.perf_counter() - began) * 1000)

        with scratch_user() as env, ScriptedModel(keep=False) as model:
            os.chdir(project := use_model(env, model))
            os.environ.clear()
            os.environ.update(env)
            fill(project, files)
            try:
                live_a_while(project, history)
                for _ in range(ROUNDS):
                    commands(project, timed)
                    calls(timed)
            finally:
                subprocess.run([TINNY, "dock", "stop", "old"], capture_output=True)
    for what, taken in times.items():
        print(f"{what}: " + ", ".join(f"{size} {statistics.median(taken[size]):.0f} ms" for size in SIZES))


if __name__ == "__main__":
    main()
