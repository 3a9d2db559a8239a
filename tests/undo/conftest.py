import pytest

from tinny.host.project import find_project
from tinny.work.saved.checkpoints import Checkpoints


@pytest.fixture
def saved(here):
    """Opens the project's checkpoints."""

    def checkpoints():
        project = find_project(str(here.project))
        return Checkpoints(project.root, project.repository, project.state)

    return checkpoints


@pytest.fixture
def run(here, saved):
    """Runs a script on the host between the two ends of a checkpoint, as a prompt or a landing would."""

    def run(script):
        checkpoints = saved()
        began, _ = checkpoints.begin(script)
        here.host("sh", "-ec", script)
        checkpoints.end(began)
        return began.id

    return run
