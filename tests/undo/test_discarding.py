"""What a large undo replaces, or a large draft held, is freed afterwards."""

from support.machine import eventually
from tinny.work.saved.discarding import AT_ONCE

DISCARDED = ".local/state/tinny/discarded-1"


def test_many_files_come_back_and_nothing_of_the_replaced_ones_stays(machine):
    files = [machine.write(f"f{number}", "old\n") for number in range(AT_ONCE + 10)]
    machine.box("for file in f*; do echo new >> $file; done")
    machine.tinny("undo", "--force")
    assert {(file.read_text(), file.stat().st_nlink) for file in files} == {("old\n", 1)}
    eventually(lambda: not (machine.home / DISCARDED).exists())


def test_a_large_draft_goes_and_the_users_objects_keep_their_modes(machine):
    machine.repository()
    machine.box("mkdir many; cd many; seq 2100 | xargs touch; mkdir a; touch a/b; chmod 0 a", "--draft", "large")
    machine.tinny("drop", "large", "--force")
    assert not [*machine.home.glob(".local/state/tinny/projects/*/drafts-1/*/large/*")]
    assert {path.stat().st_mode & 0o777 for path in machine.project.glob(".git/objects/??/*")} == {0o444}
    eventually(lambda: not (machine.home / DISCARDED).exists(), 100)
