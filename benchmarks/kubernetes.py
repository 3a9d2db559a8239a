"""A pod's start beside a bare `kubectl run`, and a crowd of residents. `python benchmarks/kubernetes.py [RESIDENTS]`

Run `scripts/engines start` and `scripts/cluster start` first.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import TINNY, cpu_milliseconds, family, make_repository, megabytes, report, scratch_user
from pie_setup import use_model

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.cluster import BIN, REGISTRY_PORT, STATE, kubectl
from support.engines import PROFILE, PROFILE_TEXT, engine_env
from support.scripted_model import ScriptedModel

CROWD = int(sys.argv[1]) if sys.argv[1:] else 20
ROUNDS, IDLE_SECONDS, SETTLING_SECONDS = 7, 20, 3
IN_A_POD = ("--backend", "kubernetes", "--container-profile", PROFILE)


def tinny(*words):
    done = subprocess.run([TINNY, *words], capture_output=True, text=True, **here)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def our_start():
    """The seconds until a command in the pod has spoken, and the pod's image."""
    command, pipe = [TINNY, "run", *IN_A_POD, "--", "sh", "-c", "echo; cat"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, **here) as box:
        taken = timed(lambda: box.stdout.readline() or sys.exit(box.stderr.read().decode()))
        pods = json.loads(kubectl("get", "pods", "-ojson", "-ltinny/role=box", "--sort-by=metadata.creationTimestamp"))
        box.communicate()
    return taken, pods["items"][-1]["spec"]["containers"][0]["image"]


def bare_start(image):
    """With only what a `restricted` namespace insists on."""
    name = f"bare-{os.urandom(4).hex()}"
    rights = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True}
    rights |= {"runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"terminationGracePeriodSeconds": 1, "containers": [{"name": name, "securityContext": rights}]}
    overrides = ("--override-type=strategic", f"--overrides={json.dumps({'spec': spec})}")
    taken = timed(lambda: kubectl("run", name, f"--image={image}", *overrides, "--command", "--", "sleep", "60"))
    taken += timed(lambda: kubectl("wait", f"pod/{name}", "--for=condition=Ready"))
    kubectl("delete", "pod", name, "--wait=false")
    return taken


def starts():
    rounds = []
    for _ in range(ROUNDS + 1):  # the first builds and pushes the image
        ours, image = our_start()
        time.sleep(SETTLING_SECONDS)
        rounds.append((ours * 1000, bare_start(image) * 1000))
        time.sleep(SETTLING_SECONDS)
    ours, bare = map(statistics.median, zip(*rounds[1:], strict=True))
    report("ready in a pod", ours, "kubectl run and wait", bare, "at least 0.67")


def work(name):
    tinny("dock", "spawn", "--name", name, *IN_A_POD)
    tinny(
        "dock", "send", name, "--wait", f"RUN: echo {name} > {name}.txt && git add {name}.txt && git commit -m {name}"
    )


def show_cost(names):
    pids = [pid for name in names for pid in family(json.loads(tinny("dock", "show", "--json", name))["pid"])]
    before = {pid: cpu_milliseconds([pid]) for pid in pids}
    time.sleep(IDLE_SECONDS)
    kubectls = [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "kubectl\n"]
    for what, some in (("keeper", {*pids} - {*kubectls}), ("kubectl", kubectls), ("both", pids)):
        idle = (cpu_milliseconds(some) - sum(map(before.get, some))) / IDLE_SECONDS
        threads, descriptors = (sum(len(os.listdir(f"/proc/{pid}/{kind}")) for pid in some) for kind in ("task", "fd"))
        totals = {"MB": megabytes(some), "processes": len(some), "threads": threads, "descriptors": descriptors}
        totals["ms of CPU a second"] = idle
        print(f"each idle resident, {what}:", ", ".join(f"{n / len(names):.2f} {unit}" for unit, n in totals.items()))


def crowd():
    names = [f"r{number}" for number in range(CROWD)]
    try:
        with ThreadPoolExecutor(CROWD) as pool:
            taken = timed(lambda: list(pool.map(work, names)))
        print(f"{CROWD} residents, spawned at once, each finished a prompt: {taken:.1f} s")
        show_cost(names)
        taken = timed(lambda: [tinny("land", "--force", name) for name in names])
        landed = sum(Path(here["cwd"], f"{name}.txt").read_text() == f"{name}\n" for name in names)
        print(f"landed: {landed} of {CROWD}, in {taken:.1f} s")
    finally:
        subprocess.run([TINNY, "dock", "stop", *names], capture_output=True, **here)


with scratch_user() as env, ScriptedModel(keep=False) as model:
    env |= engine_env("docker") | {"KUBECONFIG": str(STATE / "kubeconfig"), "PATH": f"{BIN}:{env['PATH']}"}
    (config := Path(env["HOME"], ".config/tinny")).joinpath("profiles").mkdir(parents=True)
    (config / f"profiles/{PROFILE}.yaml").write_text(PROFILE_TEXT)
    (config / "kubernetes.yaml").write_text(f"registry: 127.0.0.1:{REGISTRY_PORT}/tinny\n")
    use_model(env, model)
    here = {"cwd": make_repository(env, 300), "env": env}
    starts()
    if CROWD:
        crowd()
