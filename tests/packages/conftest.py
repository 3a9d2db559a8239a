import os

import pytest

from support.machine import NODE_PATH
from support.mirror import Mirror


@pytest.fixture
def mirror(machine):
    """List it before `here`, which takes the machine's variables as they are then."""
    mirror = Mirror()
    machine.env |= mirror.env | {"PATH": f"{NODE_PATH}:{machine.env['PATH']}"}
    yield mirror
    mirror.close()


@pytest.fixture
def user(mirror, here):
    """Write files into the scratch home, or set variables, and get the variables of this very process."""

    def prepare(settings):
        for name, content in settings.items():
            if name.startswith("."):
                here.write(here.home / name, content)
            else:
                os.environ[name] = content
                added.append(name)
        return dict(os.environ)

    added = []
    yield prepare
    for name in added:
        os.environ.pop(name, None)
