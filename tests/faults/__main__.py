"""The fault campaign. In tests/: `python -m faults 1-300 [kill] [disk] [race]`."""

import argparse
import multiprocessing
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from faults import family
from faults.scenarios import SCENARIOS
from faults.trial import Trial
from tinny.base.files import remove_tree


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", help="such as 1-300 or 7,9")
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--backend", default="bubblewrap", help="docker or podman, for kill and race")
    parser.add_argument("--job", help="this one for every seed, such as Land")
    parser.add_argument("--tries", type=int, default=12, help="the most faults in a row before the checks")
    options = parser.parse_args()
    ranges = [[int(end) for end in each.split("-")] for each in options.seeds.split(",")]
    counts, folder = Counter(), Path(tempfile.mkdtemp(prefix="faults-"))
    try:
        for seed in (seed for ends in ranges for seed in range(ends[0], ends[-1] + 1)):
            for name in options.scenarios:
                jobs = [job for job in SCENARIOS[name][1] if options.job in (None, job.__name__)]
                counts.update(_apart(folder / f"{name}-{seed}", name, jobs[seed % len(jobs)], seed, options))
    finally:
        remove_tree(str(folder))
        for what, number in sorted(counts.items()):
            print(f"{number:6}  {what}")
    return int("failed" in counts)


def _apart(folder, name, job, seed, options):
    """In a process of its own, so that all which descends from that is the trial's."""
    context = multiprocessing.get_context("fork")
    hearing, telling = context.Pipe(duplex=False)
    (process := context.Process(target=lambda: telling.send(_attempt(folder, name, job, seed, options)))).start()
    telling.close()
    try:
        counted = hearing.recv()
    finally:
        process.join()  # after Ctrl-C too, so that it can end what it has started
    remove_tree(str(folder))
    return counted


def _attempt(folder, name, job, seed, options):
    """What it counts as."""
    family.adopt_orphans()
    trial = Trial(folder, random.Random(f"{name} {seed}"), options.backend, options.tries)
    try:
        with trial.endings:
            struck = SCENARIOS[name][0](trial, job)
            trial.check()
    except Exception:
        trial.note(f"living: {[each.kind for each in family.living()]}")
        print(f"FAILED: {name} {seed}, {job.__name__}\n{trial.story()}{traceback.format_exc(-3)}", flush=True)
        return ["failed"]
    finally:
        family.end_all()
    counted = ["trials passed"]
    for fault in struck:
        kinds = ("struck", f"struck: {name}", f"{name} during {job.__name__}") if fault else (f"missed: {name}",)
        counted += (*kinds, *(f"{name}: {each}" for each in fault or ()))
    return counted


sys.exit(main())
