"""How long a box takes from start to end, beside Anthropic's sandbox-runtime."""

import re
import shutil
import subprocess
from pathlib import Path

from harness import TINNY, make_repository, peer, race, report, scratch_user

with scratch_user() as env:
    for files, target in ((300, 6), (50_000, 2)):
        project = make_repository(env, files)
        commands = {"tinny": [TINNY, "run", "--", "true"], "srt": [peer("srt"), "true"]}
        # srt puts files into its project for the length of a run, so it has a copy of its own.
        folders = {"tinny": project, "srt": shutil.copytree(project, f"{project}-srt")}
        times = race(commands, 20, folders, env=env)
        report(f"run true, {files} files", times["tinny"], "srt", times["srt"], target)

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([TINNY, "run", "sh", "-c", "echo; cat"], cwd=project, env=env, **pipes) as keeper:
            keeper.stdout.readline()
            resident = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{keeper.pid}/status").read_text())[1])
        print(f"idle keeper, {files} files: {resident / 1024:.1f} MB resident (target at most 30)")
