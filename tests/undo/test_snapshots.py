"""A snapshot holds a folder exactly, and leaves out only what it says."""

import os
import shutil
import stat
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.folders import on_disk
from tinny.host.git import find_repository
from tinny.work.saved.snapshot import Snapshots
from tinny.work.saved.store import PIECE_BYTES, Store
from tinny.work.saved.tree import changes

HUGE = (1 << 30) + 1


def snapshots(root, state):
    return Snapshots(str(root), find_repository(str(root)), str(state), f"{state}/index")


def saved(root, state):
    top = snapshots(root, state).take().top
    with Store(str(state)) as store:
        found = {c.path: c.new for c in changes(store, None, top) if c.path and not c.new.left_out}
        return {path: (e.mode, None if e.is_folder else store.read(e.key)) for path, e in found.items()}


def sparse(path, size=HUGE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


names = st.sampled_from(["a", "b", "a b", "\n", os.fsdecode(b"\xff")])
steps = st.tuples(
    st.sampled_from(["file", "link", "folder", "remove", "chmod", "settle"]),
    st.lists(names, min_size=1, max_size=3),
    st.binary(max_size=3),
)


@settings(max_examples=40)
@given(st.lists(steps, max_size=12))
def test_after_any_changes_a_snapshot_equals_the_disk(steps):
    with tempfile.TemporaryDirectory() as scratch:
        root, state = Path(scratch, "root"), Path(scratch, "state")
        root.mkdir()
        for action, parts, data in steps:
            path = root.joinpath(*parts)
            if any(above.is_symlink() or above.is_file() for above in path.parents):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if action == "settle":
                time.sleep(0.025)  # only what is this old is trusted by its stamp
            elif action == "chmod" and path.exists() and not path.is_symlink():
                path.chmod(stat.S_IMODE(path.stat().st_mode) ^ 0o011)
            elif action != "file" or path.is_symlink() or path.is_dir():
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            if action == "file":
                path.write_bytes(data)
            elif action == "link":
                path.symlink_to("/etc")
            elif action == "folder":
                path.mkdir()
            assert saved(root, state) == on_disk(root)


@pytest.mark.parametrize("size", [0, PIECE_BYTES, PIECE_BYTES + 1, 2 * PIECE_BYTES])
def test_a_file_of_any_number_of_pieces_comes_back_whole(here, size):
    here.write("data", os.urandom(size))
    assert saved(here.project, here.folder / "state") == on_disk(here.project)


def test_an_edit_that_keeps_size_and_time_is_seen(here):
    path = here.write("file", "one")
    time.sleep(0.05)
    saved(here.project, here.folder / "state")
    then = path.stat()
    path.write_text("two")
    os.utime(path, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert saved(here.project, here.folder / "state")["file"][1] == b"two"


def test_a_folder_is_saved_once_it_has_lost_the_mark_of_a_rebuilt_one(tmp_path):
    root, state = tmp_path / "root", tmp_path / "state"
    (mark := root / "tool/pyvenv.cfg").parent.mkdir(parents=True)
    mark.touch()
    time.sleep(0.05)  # so that the stamps are trusted
    assert saved(root, state) == {}
    mark.rename(root / "tool/notes")
    assert saved(root, state).keys() == {"tool", "tool/notes"}


def test_only_what_is_rebuilt_or_too_large_and_untracked_is_left_out(here):
    here.repository(files={"vendor/node_modules/kept.js": "", "Cargo.toml": "", ".gitignore": "data\n.env\n"})
    for name in (
        ".env",
        "data/small",
        "node_modules/x",
        "target/x",
        "docs/target/x",
        "env/pyvenv.cfg",
        "c/CACHEDIR.TAG",
    ):
        here.write(name, "")
    sparse(here.project / "data/huge")
    for number in range(3):
        sparse(here.project / f"videos/{number}", HUGE // 2)
    os.mkfifo(here.project / "pipe")
    assert snapshots(here.project, here.folder / "state").take().left_out == {
        ".git": "git",
        "pipe": "special",
        **dict.fromkeys(("data/huge", "videos"), "large"),
        **dict.fromkeys(("node_modules", "target", "env", "c"), "rebuilt"),
    }


def test_a_folder_that_was_saved_cannot_be_marked_as_a_cache(here):
    here.write("data/precious", "1")
    saved(here.project, here.folder / "state")
    here.write("data/CACHEDIR.TAG", "")
    assert saved(here.project, here.folder / "state") == on_disk(here.project)


def test_what_is_too_large_to_save_is_read_only_unless_the_user_says_otherwise(machine):
    sparse(huge := machine.project / "data/huge")
    result = machine.box("rm -rf data; mv data other; echo new > data/new; true")
    assert "too large for a checkpoint: data/huge; `--unprotected PATH`" in result.stderr
    assert huge.stat().st_size == HUGE and (machine.project / "data/new").exists()
    machine.box("rm data/huge", "--unprotected", "data")
    assert not huge.exists()


def test_a_run_is_refused_if_no_checkpoint_can_be_taken(machine):
    machine.box("true")
    next(machine.home.glob(".local/state/tinny/projects/*/checkpoints-1/store.sqlite")).write_bytes(b"damaged" * 1000)
    machine.write("new", "")
    assert "--no-checkpoint" in machine.box("touch ran", status=1).stderr
    assert not (machine.project / "ran").exists()
    machine.box("touch ran", "--no-checkpoint")


def test_a_repository_at_any_depth_is_guarded(machine):
    deep = machine.repository(machine.project / "a/b/c/d")
    machine.box("rm -rf a; true")
    assert machine.git("log", "--format=%s", cwd=deep) == "first"


def test_a_project_that_several_cores_look_at_is_seen_exactly(tmp_path):
    (root := tmp_path / "root").mkdir()
    paths = [root / ("huge" if number % 2 else f"d{number // 100}") / str(number) for number in range(6500)]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    time.sleep(0.025)
    before = snapshots(root, tmp_path / "state").take().top
    for path in paths[::211]:
        path.write_text("new")
    after = snapshots(root, tmp_path / "state").take().top
    with Store(str(tmp_path / "state")) as store:
        assert {root / change.path for change in changes(store, before, after)} == {*paths[::211]}
