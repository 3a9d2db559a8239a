"""What the benchmarks share: a scratch user, peers, and timing of commands side by side."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TINNY = str(Path(sys.executable).with_name("tinny"))
TOOLS = Path(os.environ.get("TINNY_TEST_TOOLS", Path.home() / ".cache/tinny-test"))
PATH = f"{TOOLS}/agents/bin:{TOOLS}/node/bin:/usr/local/bin:/usr/bin:/bin"


@contextlib.contextmanager
def scratch_user():
    """The variables of a user with an empty home, who has told srt to allow the current folder and no host."""
    with tempfile.TemporaryDirectory(prefix="tinny-benchmark-") as home:
        settings = {
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
        }
        Path(home, ".srt-settings.json").write_text(json.dumps(settings))
        Path(home, ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.test\n[gc]\nauto = 0\n")
        yield {"HOME": home, "PATH": PATH, "LANG": "C.UTF-8"}


def peer(name):
    return shutil.which(name, path=PATH) or sys.exit(f"{name} is missing: run scripts/test once")


def make_repository(env, files):
    """A repository of this many files of about 2 kB, 20 to a folder."""
    project = Path(env["HOME"], f"project-{files}")
    for number in range(files):
        path = project / f"package{number // 1000}" / f"module{number // 20}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{number}_{line} = {line * number}\n" for line in range(80)))
    time.sleep(1)  # git re-reads files that are as new as its index
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "first"]):
        subprocess.run(["git", *words], cwd=project, env=env, check=True, capture_output=True)
    return project


def apply_workspace(env, name, definition):
    subprocess.run(
        [TINNY, "apply", name], input=json.dumps(definition), text=True, env=env, check=True, stdout=subprocess.DEVNULL
    )


def race(commands, rounds, folders=None, **keywords):
    """The median milliseconds of each named command. They take turns, so that all meet the same noise."""
    times = {name: [] for name in commands}
    for _ in range(rounds + 3):
        for name, argv in commands.items():
            keywords |= {"cwd": folders[name]} if folders else {}
            began = time.perf_counter()
            subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True, **keywords)
            times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(taken[3:]) for name, taken in times.items()}


def report(what, ours, peer_name, theirs, target):
    print(f"{what}: tinny {ours:.1f} ms, {peer_name} {theirs:.1f} ms, ratio {theirs / ours:.2f} (target {target})")


def family(pid):
    found = [pid]
    for each in found:
        for children in Path(f"/proc/{each}/task").glob("*/children"):
            found += map(int, children.read_text().split())
    return found


def megabytes(pids):
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def cpu_milliseconds(pids):
    threads = (file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e6
