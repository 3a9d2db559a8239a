"""A resident beside a bare `pi --mode rpc`, and a crowd of them. `python benchmarks/dock.py [RESIDENTS]`"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import TINNY, cpu_milliseconds, family, megabytes, race, report, scratch_user
from pie_setup import PI, use_model

CROWD = int(sys.argv[1]) if sys.argv[1:] else 100
ROUNDS, IDLE_SECONDS = 7, 5
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def bare_pi(where):
    """The milliseconds until it answers, and its megabytes."""
    began = time.perf_counter()
    with subprocess.Popen([*PI, "--mode", "rpc"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **where) as pi:
        pi.stdin.write(b'{"type": "get_state"}\n')
        pi.stdin.flush()
        pi.stdout.readline()
        taken = (time.perf_counter() - began) * 1000
        time.sleep(0.3)
        return taken, megabytes(family(pi.pid))


def main():
    from support.scripted_model import ScriptedModel

    def dock(*words):
        return subprocess.run([TINNY, "dock", *words], capture_output=True, check=True, **where).stdout

    def processes(name):
        return family(json.loads(dock("show", "--json", name))["pid"])

    def resident():
        dock("stop", "r0")
        began = time.perf_counter()
        dock("start", "r0")
        taken = (time.perf_counter() - began) * 1000
        time.sleep(0.3)
        return taken, megabytes(processes("r0"))

    def listing():
        return race({"ls": [TINNY, "dock", "ls"]}, 15, **where)["ls"]

    with scratch_user() as env, ScriptedModel(keep=False) as model:
        where, names = {"cwd": use_model(env, model), "env": env}, ["r0"]
        dock("spawn", "--name", "r0")
        try:
            rounds = [(*resident(), *bare_pi(where)) for _ in range(ROUNDS + 1)][1:]
            ready, size, pi_ready, pi_size = map(statistics.median, zip(*rounds, strict=True))
            report("from `dock start` to ready", ready, "pi", pi_ready, 2)
            dock("send", "r0", "--wait", "RUN: true")
            time.sleep(0.3)
            for when, ours in (("idle", size), ("idle after a prompt", megabytes(processes("r0")))):
                print(f"PSS, {when}: tinny {ours:.1f} MB, pi {pi_size:.1f} MB, ratio {pi_size / ours:.2f} (target 2)")
            alone = listing()
            for number in range(1, CROWD):
                dock("spawn", "--name", f"r{number}")
                names.append(f"r{number}")
            for name in names:
                dock("send", name, "--wait", "SAY: done")
            pids = [pid for name in names for pid in processes(name)]
            before = cpu_milliseconds(pids)
            time.sleep(IDLE_SECONDS)
            used, each = cpu_milliseconds(pids) - before, megabytes(pids) / CROWD
            print(f"{CROWD} idle residents: {each:.1f} MB each, {used:.1f} ms of CPU in {IDLE_SECONDS} s (target 0)")
            crowded = listing()
            print(f"ls: {alone:.1f} ms with 1, {crowded:.1f} ms with {CROWD}, {crowded / alone:.2f} times (target < 3)")
        finally:
            dock("stop", *names)


main()
