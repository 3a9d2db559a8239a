"""A few seeds of the campaign. Under load a fault may miss, so only the checks count here."""

import subprocess
import sys
from pathlib import Path

import pytest

# None has a shared box, whose faults depend most on timing. `shared/test_late_commits.py` has its known moments.
SEEDS = {"kill": "0-3,5-7", "disk": "0-3", "race": "0,3,4"}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("scenario", SEEDS)
def test_nothing_is_lost_and_nothing_is_left(scenario):
    argv = [sys.executable, "-m", "faults", SEEDS[scenario], scenario, "--tries=2"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[1], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
