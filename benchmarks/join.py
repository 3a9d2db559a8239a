"""How long it takes to join a running box, beside `docker exec` and `podman exec`, and what an idle keeper costs.

It needs the engines of `scripts/engines start`.
"""

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from harness import TINNY, apply_workspace, make_repository, peer, race, report, scratch_user

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.engines import BASE_IMAGE, engine_env

NAME = f"tinny-benchmark-{os.getpid()}"
TARGETS = {"docker": 1, "podman": 2}


def start_container(engine, env, endings):
    """The command that runs `true` in it."""
    start = [peer(engine), "run", "--detach", "--network=none", "--stop-signal=KILL", f"--name={NAME}", BASE_IMAGE]
    subprocess.run([*start, "sleep", "600"], env=env, check=True, stdout=subprocess.DEVNULL)
    endings.callback(subprocess.run, [peer(engine), "rm", "--force", NAME], env=env, capture_output=True)
    return [peer(engine), "exec", NAME, "true"]


def keeper_of(name):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().endswith(f"main()\0{name}\0".encode()):
                return process


def wakings(process):
    statuses = "".join(path.read_text() for path in process.glob("task/*/status"))
    return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", statuses)))


with scratch_user() as env, contextlib.ExitStack() as endings:
    env |= engine_env("docker") | engine_env("podman")
    peers = {engine: start_container(engine, env, endings) for engine in TARGETS}
    project = make_repository(env, 300)
    apply_workspace(env, NAME, {"projects": [str(project)]})
    endings.callback(subprocess.run, [TINNY, "stop", "--force", NAME], env=env, stdout=subprocess.DEVNULL)
    times = race({"tinny": [TINNY, "run", "-w", NAME, "true"], **peers}, 30, cwd=project, env=env)
    print(f"join, with a checkpoint of 300 files: tinny {times['tinny']:.1f} ms")
    for engine in peers:
        report("join", times["tinny"], f"{engine} exec", times[engine], TARGETS[engine])

    time.sleep(0.5)
    before = wakings(keeper := keeper_of(NAME))
    time.sleep(2)
    resident = int(re.search(r"VmRSS:\s*(\d+)", (keeper / "status").read_text())[1]) / 1024
    print(f"idle keeper: {resident:.1f} MB resident (target at most 30), woke {wakings(keeper) - before} times in 2 s")
