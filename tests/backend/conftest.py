"""These tests define a back end: each runs on every one named in TINNY_TEST_BACKENDS."""

import os

import pytest

from support.machine import Machine


@pytest.fixture(params=os.environ.get("TINNY_TEST_BACKENDS", "bubblewrap").split(","))
def machine(request, tmp_path):
    machine = Machine(tmp_path, box_options=("--backend", request.param))
    yield machine
    machine.close()
