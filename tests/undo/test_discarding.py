"""What a large undo replaces is freed afterwards."""

from pathlib import Path

from support.machine import eventually
from tinny.base.paths import state_path
from tinny.work.saved.discarding import AT_ONCE


def test_many_files_come_back_and_nothing_of_the_replaced_ones_stays(machine):
    files = [machine.write(f"f{number}", "old\n") for number in range(AT_ONCE + 10)]
    machine.box("for file in f*; do echo new >> $file; done")
    machine.tinny("undo", "--force")
    assert {(file.read_text(), file.stat().st_nlink) for file in files} == {("old\n", 1)}
    eventually(lambda: not Path(state_path("discarded-1")).exists())
