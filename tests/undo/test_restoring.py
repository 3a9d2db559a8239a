"""Restoring makes a folder equal to a saved tree, whatever is in the way."""

import os
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from support.folders import on_disk
from tinny.work.saved.restore import NOT_EMPTY, draft_name, restore
from tinny.work.saved.snapshot import Snapshots
from tinny.work.saved.store import Store
from tinny.work.saved.tree import changes
from tinny.work.saved.undoing import FilePlan

names = st.sampled_from(["a", "a.b", "a b", os.fsdecode(b"\xff")])
files = st.tuples(st.sampled_from([0o644, 0o400, 0o755]), st.binary(max_size=2))
trees = st.recursive(
    files | st.just("/etc"), lambda inner: st.tuples(st.sampled_from([0o755, 0o500]), st.dictionaries(names, inner))
)
folders = st.tuples(st.sampled_from([0o755, 0o500]), st.dictionaries(names, trees))


def build(path, tree):
    if isinstance(tree, str):
        return path.symlink_to(tree)
    mode, content = tree
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.mkdir()
        for name, inner in content.items():
            build(path / name, inner)
    path.chmod(mode)


def difference(state, old, new):
    tops = [Snapshots(str(root), None, str(state), f"{root}.index").take().top for root in (old, new)]
    with Store(str(state)) as store:
        return list(changes(store, *tops))


def put(state, root, wanted):
    with Store(str(state)) as store:
        return restore(store, str(root), wanted)


@settings(max_examples=60)
@given(folders, folders)
def test_any_folder_becomes_any_other_and_a_second_try_does_no_harm(first, second):
    with tempfile.TemporaryDirectory() as scratch:
        old, new, state = (Path(scratch, name) for name in ("old", "new", "state"))
        build(old, first)
        build(new, second)
        wanted = difference(state, old, new)
        for _ in range(2):
            assert put(state, old, wanted) == {}
            assert on_disk(old) == on_disk(new) and old.stat().st_mode == new.stat().st_mode


@settings(max_examples=40)
@given(folders, folders, folders)
def test_undo_changes_only_what_is_as_the_run_left_it_and_does_all_that_it_plans(first, second, third):
    with tempfile.TemporaryDirectory() as scratch:
        roots, state = [Path(scratch, name) for name in ("before", "after", "now")], f"{scratch}/state"
        for root, tree in zip(roots, (first, second, third), strict=True):
            build(root, tree)
        tops = [Snapshots(str(root), None, state, f"{root}.index").take().top for root in roots]
        before, after, now = map(on_disk, roots)
        for root, top in zip(roots[1:], tops[1:], strict=True):
            with Store(state) as store:
                plan = FilePlan(store, [], lambda _: False, resuming=False)
                plan.add("", *tops[:2], top)
            assert put(state, root, plan.changes) == {}
        assert on_disk(roots[1]) == before
        undone = on_disk(roots[2])
        for path in now.keys() | undone.keys():
            is_file = path in now and now[path][1] is not None
            assert undone.get(path) in (now.get(path), before.get(path))
            assert undone.get(path) == now.get(path) or now.get(path) == after.get(path) or not is_file


def test_nothing_is_written_through_a_link_that_appeared_meanwhile(tmp_path):
    old, new, state, outside = (tmp_path / name for name in ("old", "new", "state", "outside"))
    build(old, (0o755, {"src": (0o755, {"gone": (0o644, b"")}), "hard": (0o644, b""), "soft": (0o644, b"")}))
    build(new, (0o755, {"src": (0o700, {"file": (0o644, b"1")}), "hard": (0o644, b"2"), "soft": (0o644, b"3")}))
    build(outside, (0o555, {"gone": (0o644, b"mine")}))
    wanted, untouched = difference(state, old, new), on_disk(outside)
    for name in ("src", "hard", "soft"):
        (old / name).rename(tmp_path / name)
    (old / "src").symlink_to(outside)
    (old / "hard").hardlink_to(outside / "gone")
    (old / "soft").symlink_to(outside / "gone")
    (old / draft_name("soft")).symlink_to(outside / "gone")
    assert put(state, old, wanted).keys() == {"src", "src/file"}
    assert on_disk(outside) == untouched and outside.stat().st_mode == 0o40555
    assert sorted(os.listdir(old)) == ["hard", "soft", "src"] and (old / "soft").read_text() == "3"


def test_a_folder_with_an_unknown_file_stays_and_a_restored_file_is_new(tmp_path):
    old, new, state = (tmp_path / name for name in ("old", "new", "state"))
    build(old, (0o755, {"made": (0o755, {})}))
    build(new, (0o755, {"file": (0o644, b"")}))
    os.utime(new / "file", (1, 1))
    wanted = difference(state, old, new)
    (old / "made/mine").touch()
    assert put(state, old, wanted) == {"made": NOT_EMPTY}
    assert (old / "file").stat().st_mtime_ns >= (old / "made/mine").stat().st_mtime_ns
