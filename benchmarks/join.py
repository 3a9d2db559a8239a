"""How long it takes to join a running box, beside `docker exec` and `podman exec`, and what an idle keeper costs.

The variables DOCKER and PODMAN replace the engines' commands. One that does not answer is left out.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

from harness import TINNY, apply_workspace, make_repository, race, report, scratch_user

NAME = f"tinny-benchmark-{os.getpid()}"
TARGETS = {"docker": 1, "podman": 2}


def tiny_image():
    """This machine's `true` and `sleep`, with their libraries, so that nothing is downloaded."""
    programs = [shutil.which(name, path="/usr/bin:/bin") for name in ("true", "sleep")]
    libraries = set(re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", *programs], text=True)))
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", dereference=True) as image:
        for path in (*programs, *libraries):
            image.add(path)
    return data.getvalue()


def start_container(engine, endings):
    """The command that runs `true` in it. The engine keeps the real user's variables."""
    argv = ["env", *(f"{name}={value}" for name, value in os.environ.items())]
    argv += shlex.split(os.environ.get(engine.upper(), engine))
    if subprocess.run([*argv, "import", "-", NAME], input=tiny_image(), capture_output=True).returncode:
        return print(f"{engine} does not answer, and is left out")
    endings.callback(subprocess.run, [*argv, "rmi", "-f", NAME], capture_output=True)
    endings.callback(subprocess.run, [*argv, "rm", "-f", NAME], capture_output=True)
    start = ["run", "-d", "--network", "none", "--stop-signal", "KILL", "--name", NAME, NAME, "sleep", "600"]
    subprocess.run([*argv, *start], check=True, stdout=subprocess.DEVNULL)
    return [*argv, "exec", NAME, "true"]


def keeper_of(name):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().endswith(f"main()\0{name}\0".encode()):
                return process


def wakings(process):
    statuses = "".join(path.read_text() for path in process.glob("task/*/status"))
    return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", statuses)))


with scratch_user() as env, contextlib.ExitStack() as endings:
    peers = {engine: argv for engine in TARGETS if (argv := start_container(engine, endings))}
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
