"""Boxes on bubblewrap with an image as their root."""

import hashlib
import io
import json
import os
import subprocess
import tarfile

import pytest

from support.config import config
from support.engines import BASE_IMAGE, engine_env, use_engine

# Each worker that runs a test with `use_images` unpacks them, so one worker runs them all. Not for `offline` tests.
with_the_images = pytest.mark.xdist_group("images")


def use_images(machine, tmp_path_factory):
    """As `use_engine`, with one store of unpacked images for each worker, since each takes seconds."""
    use_engine(machine, "docker")
    machine.link(".cache/tinny/images-1", tmp_path_factory.getbasetemp() / "images")


def make_base(name, steps, folders=()):
    """A base image made of the test base and these Dockerfile steps. `folders` are pairs of a source and a target."""
    tag = f"localhost/tinny-test-{name}:{hashlib.sha256(repr((steps, folders)).encode()).hexdigest()[:12]}"
    env = os.environ | engine_env("docker")
    if subprocess.run(["docker", "image", "inspect", tag], env=env, capture_output=True).returncode:
        recipe = "\n".join([f"FROM {BASE_IMAGE}", *(["COPY files /"] if folders else []), *steps]).encode()
        build = ["docker", "build", "--quiet", "--network", "none", "--tag", tag, "-"]
        docker = subprocess.Popen(build, env=env, stdin=subprocess.PIPE)
        with docker, tarfile.open(fileobj=docker.stdin, mode="w|") as context:
            (entry := tarfile.TarInfo("Dockerfile")).size = len(recipe)
            context.addfile(entry, io.BytesIO(recipe))
            for source, target in folders:
                context.add(source, f"files{target}")
        assert docker.returncode == 0
    return tag


def define_profile(machine, name, **fields):
    fields = {"description": name, "base_image": BASE_IMAGE, "package_manager": "apt", "user": "dev", **fields}
    machine.write(config(machine, "profiles", f"{name}.yaml"), json.dumps(fields))
