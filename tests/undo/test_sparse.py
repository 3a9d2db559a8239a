"""A sparse file costs a checkpoint what it holds, and not its size."""

import os

import tinny
from tinny.work.saved.store import HOLE, Store


def test_a_vast_tracked_file_is_saved_and_comes_back_with_its_holes(here, run):
    here.repository(files={"disk": "first"})
    with open(disk := here.project / "disk", "r+b") as file:
        file.truncate(1 << 36)
        os.pwrite(file.fileno(), b"middle", (8 << 20) - 3)
    run("rm disk")
    tinny.undo()
    with open(disk, "rb") as file:
        assert (file.read(6), os.pread(file.fileno(), 8, (8 << 20) - 4)) == (b"first\0", b"\0middle\0")
    assert disk.stat().st_size == 1 << 36 and disk.stat().st_blocks * 512 < 64 << 20


def test_a_hole_has_the_key_of_as_many_zeros(tmp_path):
    with Store(str(tmp_path)) as store:
        pieces = iter([HOLE, b""])
        key, size = store.put_stream(lambda _: next(pieces))
        assert store.read(key) == bytes(size) and store.put(bytes(size)) == key
