import json

import pytest

from support.machine import NODE_PATH, SYSTEM_PATH


@pytest.fixture
def user(machine):
    """A machine with the real agents on PATH, whose `save` writes a file of the user's home."""

    def save(path, content):
        return machine.write(machine.home / path, content if isinstance(content, str | bytes) else json.dumps(content))

    machine.env["PATH"] = f"{NODE_PATH}:{SYSTEM_PATH}"
    machine.save = save
    return machine
