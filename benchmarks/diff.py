"""Time and memory of `tinny diff` when every file changed, beside `git diff`, and on lines that are hard to match."""

import os
import random
import subprocess
import sys
import time

from harness import TINNY, make_repository, scratch_user


def measure(what, argv, **keywords):
    began = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, **keywords)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{what}: {time.perf_counter() - began:.2f} s, {usage.ru_maxrss >> 10} MiB")


def main(files):
    with scratch_user() as env:
        project = make_repository(env, files)
        there = {"cwd": project, "env": env}
        edit = "find . -name '*.py' | xargs sed -i 40s/=/+=/"
        subprocess.run([TINNY, "run", "--", "sh", "-c", edit], check=True, **there)
        measure(f"tinny diff, {files} files", [TINNY, "diff"], **there)
        measure(f"git diff, {files} files", ["git", "diff"], **there)
        chance = random.Random(1)
        for name in ("hard", "other"):
            (project / name).write_text("".join(f"{chance.randrange(300)}\n" for _ in range(200_000)))
        subprocess.run([TINNY, "run", "--", "mv", "other", "hard"], check=True, **there)
        measure("tinny diff, 200,000 random lines of 300 kinds", [TINNY, "diff"], **there)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
