import pytest

from support.pie_runs import configure
from support.scripted_model import ScriptedModel


@pytest.fixture
def model(machine):
    with ScriptedModel() as model:
        configure(machine, model)
        yield model
