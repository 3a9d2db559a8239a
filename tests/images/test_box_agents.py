"""Agents on an image: the image's own, and those that tinny installs for it."""

import json
import os
import signal

import pytest

from support.config import answer, config
from support.images import define_profile, make_base, use_images, with_the_images
from support.machine import TOOLS
from support.mirror import Mirror
from support.offline import offline
from support.pi import KEY, Pi
from support.scripted_model import ScriptedModel
from support.workspace import Workspace

PI = "@earendil-works/pi-coding-agent"
REGISTRY = "http://npm.test:8003"


@pytest.fixture(autouse=True)
def images(machine, tmp_path_factory):
    use_images(machine, tmp_path_factory)
    yield
    machine.tinny("stop", "--force", "app", status=None)


def base_with_pi():
    program = os.readlink(TOOLS / "agents/bin/pi").replace("..", "/opt/pi")
    node = [(f"{TOOLS}/node/{part}", f"/opt/node/{part}") for part in ("bin", "lib")]
    steps = [f"RUN ln -s {program} /usr/local/bin/pi", "ENV PATH=/opt/node/bin:/usr/local/bin:/usr/bin:/bin"]
    parts = [f"lib/node_modules/{PI}/{part}" for part in ("package.json", "dist")]
    return make_base("pi", steps, [*node, *((f"{TOOLS}/agents/{part}", f"/opt/pi/{part}") for part in parts)])


@pytest.mark.timeout(600)
@offline
def test_pi_finishes_a_job_in_a_workspace_on_an_image_whose_tools_outlast_it(machine):
    pi, mirror = Pi(machine), Mirror()
    define_profile(machine, "mine", base_image=base_with_pi())
    machine.write(machine.home / ".npmrc", f"registry={REGISTRY}/\n")
    code = "#!/usr/bin/env node\nconsole.log(process.execPath)"
    mirror.node_package(REGISTRY, REGISTRY, "helper-kit", code, bin={"kit": "index.js"})
    tools = [{"name": name, "package": name} for name in (f"{PI}@latest", "helper-kit")]
    workspace = {"profile": "mine", "projects": [str(machine.repository())], "tools": tools}
    machine.write(config(machine, "workspaces/app.yaml"), json.dumps(workspace))
    with ScriptedModel(key=KEY) as model:
        pi.use(model)
        machine.tinny("run", "--container-profile", "mine", "true")  # the build needs no mirror
        job = "RUN: kit > result && git add result && git commit -qm done"
        machine.tinny("pi", "-w", "app", "-p", job, env=mirror.env | {"no_proxy": "127.0.0.1,localhost"})
        assert machine.git("show", "main:result") == "/opt/node/bin/node"
        assert not [url for url, _ in mirror.seen if "pi-coding-agent" in url]
        mirror.close()

        (killed := Workspace(machine, "app", define=False)).signal_keeper(signal.SIGKILL)
        killed.wait_for(status="stopped")
        assert killed.run("kit").stdout == "/opt/node/bin/node\n"
        machine.tinny("stop", "--force", "app")
        assert answer(machine, "cleanup", "--force")["action"] == "cleaned"
        assert machine.tinny("run", "-w", "app", "kit").stdout == "/opt/node/bin/node\n"
        pi.boxed("RUN: echo $TINNY_IMAGE > alone", "--container-profile", "mine")
        assert (machine.project / "alone").read_text() == "mine\n"


def test_an_agents_variable_chooses_its_image_and_no_others(machine):
    machine.write(machine.home / "bin/claude", "#!/bin/sh\n", 0o755)
    env = {"AGENT_SANDBOX_PI_IMAGE": "example.test/pi:1", "PATH": f"{machine.home}/bin:{machine.env['PATH']}"}
    define_profile(machine, "mine")

    def profile(*words):
        return answer(machine, "explain", *words, env=env)["containerProfile"]

    assert profile("pi") == "image:example.test/pi:1"
    assert (profile("claude"), profile(), profile("--container-profile", "mine", "pi")) == ("host", "host", "mine")
    refused = machine.tinny("pi", env={"AGENT_SANDBOX_PI_IMAGE": "--privileged"}, status=2)
    assert "AGENT_SANDBOX_PI_IMAGE" in refused.stderr


@with_the_images
def test_the_hosts_agent_is_not_used_and_a_missing_node_is_named(machine):
    Pi(machine)
    failed = machine.tinny("pi", "--container-profile", "test", "-p", "hello", status=1)
    assert "and npm to the container profile test" in failed.stderr
