import os
import sys
from pathlib import Path

import pytest

import tinny
from tinny.backends.link import LinkedBox

SOURCE = str(Path(tinny.__file__).parents[1])
PYTHON = os.environ.get("TINNY_TEST_GUEST_PYTHON", sys.executable)


@pytest.fixture
def link(tmp_path, monkeypatch):
    """Make a box of a bare process, which runs `before` and then `code`: by default, the real guest."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("deep" * 20)))
    boxes = []

    def start(before="", code="from tinny.guest.link import main; main()", **keywords):
        script = f"import os, sys, time; sys.path.append({SOURCE!r})\n{before}\n{code}"
        boxes.append(box := LinkedBox([PYTHON, "-ISBc", script], {}, str(tmp_path / "home"), **keywords))
        box.wait_ready()
        return box

    yield start
    for box in boxes:
        box.stop()
