"""The engines that `scripts/engines start` set up, and a container profile on their base image."""

import os
from pathlib import Path

from support.machine import TOOLS

STATE = Path(os.environ.get("TINNY_TEST_ENGINES", "/var/lib/tinny-engines"))
BASE_TAR = TOOLS / "base.tar"
BASE_IMAGE = "localhost/tinny-test-base:1"
PROFILE = "test"
PROFILE_TEXT = f"description: For tests\nbase_image: {BASE_IMAGE}\npackage_manager: apt\nuser: dev\n"


def engine_env(engine):
    """The variables that lead `docker` or `podman` to ours. Podman is rootless unless root runs the tests."""
    podman = STATE / f"podman-{os.getuid()}"
    place, env = {
        "docker": (STATE / "docker.sock", {"DOCKER_HOST": f"unix://{STATE}/docker.sock"}),
        "podman": (
            podman,
            {
                "CONTAINERS_CONF": f"{podman}/containers.conf",
                "CONTAINERS_STORAGE_CONF": f"{podman}/storage.conf",
                "CONTAINERS_REGISTRIES_CONF": str(Path(__file__).with_name("registries.conf")),
                "XDG_RUNTIME_DIR": f"{podman}/xdg",
            },
        ),
    }[engine]
    assert os.access(place, os.W_OK), f"{engine} is not set up for this user: run scripts/engines start"
    return env


def use_engine(machine, engine):
    """Let a scratch machine reach the engine, and give it the container profile `PROFILE`."""
    machine.env |= engine_env(engine)
    machine.write(machine.home / f".config/tinny/profiles/{PROFILE}.yaml", PROFILE_TEXT)
