"""pie beside the real Pi, against the scripted model. `python benchmarks/pie.py [ROUNDS]`"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import TINNY, race, report, scratch_user
from pie_setup import PI, PIE, long_session, resident_megabytes, use_model

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 7
ONE_CALL = "RUN: echo hello\nSAY: done"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


def calls(number):
    return "RUN: true\n" * number + "SAY: done"


def cpu_milliseconds(argv, **keywords):
    """Without the scripted model's, which reads the whole history at each turn."""
    before = os.times()
    subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True, **keywords)
    return (sum(os.times()[2:4]) - sum(before[2:4])) * 1000


def idle_megabytes(program, **keywords):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*program, "--mode", "rpc"], **pipes, **keywords) as process:
        print('{"type": "get_state"}', file=process.stdin, flush=True)
        process.stdout.readline()
        return resident_megabytes(process.pid)


def main():
    from support.scripted_model import ScriptedModel

    with scratch_user() as env, ScriptedModel(keep=False) as model:
        home, project = Path(env["HOME"]), use_model(env, model)
        where = {"cwd": project, "env": env}

        def compare(what, target, *words, ours=PIE, rounds=ROUNDS):
            times = race({"pie": [*ours, *words], "pi": [*PI, *words]}, rounds, **where)
            report(what, times["pie"], "pi", times["pi"], target)

        compare("one prompt with one tool call", 3, "-p", ONE_CALL)
        compare("200 tool calls", 2, "-p", calls(200), rounds=1)
        few, many = (cpu_milliseconds([*PIE, "-p", calls(number)], **where) / number for number in (200, 800))
        print(f"CPU time of a turn: {few:.2f} ms among 200, {many:.2f} ms among 800 (target: at most 4 times as much)")
        compare("100,000 deltas", 2, "--mode", "json", "STREAM: 100000", rounds=1)
        long_session(home / "long.jsonl", project, 10_000)
        times = {}
        for name, program in (("pie", PIE), ("pi", PI)):
            session = shutil.copy(home / "long.jsonl", home / f"{name}.jsonl")
            times[name] = [*program, "--session", session, "-p", "SAY: done"]
        times = race(times, ROUNDS, **where)
        report("a prompt on 10,000 entries", times["pie"], "pi", times["pi"], 2)
        ours, theirs = idle_megabytes(PIE, **where), idle_megabytes(PI, **where)
        print(f"idle in RPC mode: tinny {ours:.0f} MB, pi {theirs:.0f} MB, ratio {theirs / ours:.2f} (target 3)")
        compare("one tool call, pie in a box and Pi in none", 2, "-p", ONE_CALL, ours=[TINNY, "pie"])


main()
