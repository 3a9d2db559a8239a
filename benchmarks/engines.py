"""A cold start and a join on Docker and Podman, beside the bare engine. Run `scripts/engines start` first."""

import subprocess
import sys
from pathlib import Path

from harness import TINNY, apply_workspace, make_repository, peer, race, report, scratch_user

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.engines import BASE_IMAGE, PROFILE, PROFILE_TEXT, engine_env

ROUNDS = 15

for name in sys.argv[1:] or ("docker", "podman"):
    with scratch_user() as env:
        env |= engine_env(name)
        (profiles := Path(env["HOME"], ".config/tinny/profiles")).mkdir(parents=True)
        (profiles / f"{PROFILE}.yaml").write_text(PROFILE_TEXT)
        engine, here = peer(name), {"cwd": make_repository(env, 300), "env": env}
        bare = [engine, "run", "--rm", "--network=none"]

        ours = [TINNY, "run", "--backend", name, "--container-profile", PROFILE, "true"]
        times = race({"tinny": ours, "bare": [*bare, BASE_IMAGE, "true"]}, ROUNDS, **here)
        report(f"cold start on {name}", times["tinny"], f"{name} run", times["bare"], "at least 0.4")

        apply_workspace(env, "bench", {"projects": [str(here["cwd"])], "backend": name, "profile": PROFILE})
        container = subprocess.check_output([*bare, "--detach", BASE_IMAGE, "sleep", "600"], text=True, **here).strip()
        try:
            commands = {"tinny": [TINNY, "run", "-w", "bench", "true"], "bare": [engine, "exec", container, "true"]}
            times = race(commands, ROUNDS, **here)
            report(f"join on {name}", times["tinny"], f"{name} exec", times["bare"], "at least 1")
        finally:
            subprocess.run([engine, "kill", container], stdout=subprocess.DEVNULL, **here)
            subprocess.run([TINNY, "stop", "--force", "bench"], stdout=subprocess.DEVNULL, **here)
