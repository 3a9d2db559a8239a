"""How long a box on an image takes on bubblewrap, beside `docker run` of that image and a box on `host`.

It needs the engines of `scripts/engines start`.
"""

import subprocess
import sys
from pathlib import Path

from harness import TINNY, make_repository, peer, race, report, scratch_user

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.engines import BASE_IMAGE, engine_env

with scratch_user() as env:
    env |= engine_env("docker")
    project = make_repository(env, 300)
    profile = f'{{"description": "x", "base_image": "{BASE_IMAGE}", "package_manager": "apt", "user": "dev"}}'
    apply = [TINNY, "container-profile", "apply", "bench"]
    subprocess.run(apply, input=profile, text=True, env=env, check=True, stdout=subprocess.DEVNULL)
    commands = {
        "image": [TINNY, "run", "--container-profile", "bench", "--", "true"],
        "host": [TINNY, "run", "--container-profile", "host", "--", "true"],
        "docker": [peer("docker"), "run", "--rm", "--network", "none", BASE_IMAGE, "true"],
    }
    times = race(commands, 20, cwd=project, env=env)
    report("run true on an image", times["image"], "docker run", times["docker"], 2)
    report("run true on an image", times["image"], "host profile", times["host"], "about 1")
    subprocess.run([TINNY, "cleanup", "--all", "--force"], env=env, check=True, stdout=subprocess.DEVNULL)
