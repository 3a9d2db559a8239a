"""These tests define a back end: each runs on every one named in TINNY_TEST_BACKENDS."""

import os

import pytest

from support.engines import PROFILE
from support.images import use_images
from support.machine import Machine


@pytest.fixture(params=os.environ.get("TINNY_TEST_BACKENDS", "bubblewrap").split(","))
def machine(request, tmp_path, tmp_path_factory):
    machine = Machine(tmp_path, box_options=("--backend", request.param))
    if request.param == "bubblewrap-image":
        machine.box_options = ("--backend", "bubblewrap", "--container-profile", PROFILE)
        use_images(machine, tmp_path_factory)
    yield machine
    machine.close()
