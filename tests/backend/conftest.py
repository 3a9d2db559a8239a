"""These tests define a back end: each runs on every one named in TINNY_TEST_BACKENDS.

A start can take seconds. So a test that only looks at a box goes into test_default_box.py, one of a single command
takes `visitor`, and others put what they can `in_one_box`.

A back end may declare that it works on drafts. `machine.box` then lands the draft, and `machine.on_drafts` is true.
"""

import os

import pytest

from support.backends import use_backend
from support.landing import LandingMachine
from support.workspace import Workspace


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a box go to the same worker."""
    for item in items:
        for name in {"default_box", "visited"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(f"{name}-{item.callspec.params['backend']}"))


@pytest.fixture(scope="session", params=os.environ.get("TINNY_TEST_BACKENDS", "bubblewrap").split(","))
def backend(request):
    return request.param


@pytest.fixture
def machine(backend, tmp_path, tmp_path_factory):
    machine = LandingMachine(tmp_path)
    use_backend(machine, backend, tmp_path_factory, for_all_workers=True)
    yield machine
    machine.close()


@pytest.fixture(scope="session")
def visited(backend, tmp_path_factory):
    machine = LandingMachine(tmp_path_factory.mktemp("visited"))
    use_backend(machine, backend, tmp_path_factory, for_all_workers=True)
    machine.write("data", "")
    machine.write("script", "echo $1\n", 0o755)
    with Workspace(machine, define=False) as workspace:
        if backend != "bubblewrap":
            workspace.define(stopAfterLastSession="20s")
            machine.box_options += ("-w", workspace.name)
        yield machine


@pytest.fixture
def visitor(visited):
    """A machine whose commands are sessions of one box. On bubblewrap, where it is cheap, each has its own box.

    It is not for what depends on the start or the end of a box, or on tinny being the box's keeper.
    """
    yield visited
    visited.close()
