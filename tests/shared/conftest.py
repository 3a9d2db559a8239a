import pytest

from support.workspace import Workspace


@pytest.fixture
def workspace(machine):
    with Workspace(machine) as workspace:
        yield workspace
