import pytest

from support.workspace import Workspace


@pytest.fixture
def workspace(machine):
    with Workspace(machine, define=False) as workspace:
        workspace.define(sshd=True)
        yield workspace
