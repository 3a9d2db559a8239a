"""Unpacked images come and go."""

import os

from support.config import answer, config
from support.engines import PROFILE, use_engine


def test_an_unpacked_image_stays_for_as_long_as_a_box_is_on_it(machine):
    use_engine(machine, "podman")
    machine.env["DOCKER_HOST"] = f"unix://{machine.folder}/none"
    machine.box_options = ("--container-profile", PROFILE)
    store = machine.home / ".cache/tinny/images-1"
    first, second = (machine.start(machine.run_argv("echo ready; read _; git --version")) for _ in range(2))
    assert [first.stdout.readline(), second.stdout.readline()] == ["ready\n"] * 2
    (root,) = {path.resolve() for path in store.glob("*/root")}

    config(machine, "profiles", f"{PROFILE}.yaml").unlink()
    answer(machine, "cleanup", "--force")
    assert [box.communicate("\n")[0].split()[0] for box in (first, second)] == ["git"] * 2
    assert str(root.parent) in [entry.get("path") for entry in answer(machine, "cleanup", "--force")["removed"]]
    assert [name for name in os.listdir(store) if not name.endswith(".lock")] == []


def test_with_no_engine_the_fix_is_named(machine):
    use_engine(machine, "docker")
    nowhere = f"unix://{machine.folder}/none"
    env = {"DOCKER_HOST": nowhere, "CONTAINER_HOST": nowhere}
    failed = machine.box("true", "--container-profile", PROFILE, env=env, status=1)
    assert "start Podman or Docker" in failed.stderr
