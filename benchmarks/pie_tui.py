"""pie's terminal UI beside the real Pi's, on a terminal of 120 by 40. `python benchmarks/pie_tui.py [ROUNDS]`"""

import os
import select
import shutil
import statistics
import subprocess
import sys
import termios
import time
from pathlib import Path

from harness import TINNY, report, scratch_user
from pie_setup import PI, PIE, long_session, resident_megabytes, use_model

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 7
# What a terminal answers, so that neither program waits for it.
ANSWERS = {b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x07", b"\x1b[c": b"\x1b[?62c"}
KEYS = "БГДЖИЛПФЦЧШЩЭЮЯ"  # in no other output
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))


class Window:
    def __init__(self, argv, **keywords):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        self.began = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self.process = subprocess.Popen(["setsid", "--ctty", *argv], **streams, **keywords)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        self.process.terminate()
        self.process.wait()

    def type(self, text):
        self.began = time.perf_counter()
        os.write(self.master, text.encode())

    def read(self, seconds, until=None):
        """Milliseconds from the start, or from the last key, until that text has come."""
        seen, deadline = b"", time.perf_counter() + seconds
        while select.select([self.master], [], [], max(deadline - time.perf_counter(), 0))[0]:
            seen = seen[-100:] + (data := os.read(self.master, 1 << 20))
            os.write(self.master, b"".join(answer for query, answer in ANSWERS.items() if query in data))
            if until and until.encode() in seen:
                return (time.perf_counter() - self.began) * 1000
            if time.perf_counter() > deadline:
                break
        return until and sys.exit(f"{until!r} did not appear; the last output was {seen[-300:]!r}")


def start(argv, shown, **where):
    with Window(argv, **where) as window:
        painted = window.read(60, shown)
        window.read(1)
        return painted, resident_megabytes(window.process.pid)


def typing(argv, **where):
    """The delay of each key, while a reply arrives as fast as the scripted model can send it."""
    with Window(argv, **where) as window:
        window.read(60, "scripted")
        window.read(1)
        window.type("STREAM: 300000\r")
        window.read(60, "Working")
        window.read(0.1)
        window.read(120, " w")
        delays = []
        for key in KEYS:
            window.type(key)
            delays.append(window.read(120, key))
            window.read(0.03)
        return delays


def main():
    from support.scripted_model import ScriptedModel

    with scratch_user() as env, ScriptedModel(keep=False) as model:
        home, project = Path(env["HOME"]), use_model(env, model)
        where = {"cwd": project, "env": {**env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}}
        long_session(home / "long.jsonl", project, 10_000)

        def compare(what, shown, *words, ours=PIE):
            runs = []
            for _ in range(ROUNDS + 1):
                shutil.copy(home / "long.jsonl", home / "copy.jsonl")
                runs.append([*start([*ours, *words], shown, **where), *start([*PI, *words], shown, **where)])
            our_time, our_size, their_time, their_size = map(statistics.median, zip(*runs[1:], strict=True))
            report(what, our_time, "pi", their_time, 2 if ours is PIE else "none")
            if ours is PIE:
                ratio = their_size / our_size
                print(f"  then: tinny {our_size:.0f} MB, pi {their_size:.0f} MB, ratio {ratio:.2f} (target 2)")

        compare("first paint", "scripted")
        compare("first paint of 10,000 entries", "9999", "--session", home / "copy.jsonl")
        compare("first paint, pie in a box and Pi in none", "scripted", ours=[TINNY, "pie"])
        ours, theirs = typing(PIE, **where), typing(PI, **where)
        for name, pick in (("median", statistics.median), ("slowest", max)):
            report(f"a key while a long reply streams, {name}", pick(ours), "pi", pick(theirs), 1)


main()
