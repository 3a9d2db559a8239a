"""These tests define a back end: each runs on every one named in TINNY_TEST_BACKENDS."""

import os

import pytest

from support.backends import use_backend
from support.machine import Machine


@pytest.fixture(params=os.environ.get("TINNY_TEST_BACKENDS", "bubblewrap").split(","))
def machine(request, tmp_path, tmp_path_factory):
    machine = Machine(tmp_path)
    use_backend(machine, request.param, tmp_path_factory)
    yield machine
    machine.close()
