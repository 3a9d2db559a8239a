"""Every example in the manual is tried, with real boxes and agents. support/reader.py says how to write one."""

import sys

import pytest

from support.manual import PAGES, ROOT, blocks
from support.offline import run_offline
from support.reader import is_run


def has_something_to_try(page):
    return any(not block.is_shell or any(is_run(line) for line, _ in block.commands()) for block in blocks(page))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("page", [page for page in PAGES if has_something_to_try(page)])
def test_its_examples_work_as_shown(page, tmp_path):
    argv = [sys.executable, "-m", "support.reader", page, str(tmp_path)]
    done = run_offline(argv, ["example.com"], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
