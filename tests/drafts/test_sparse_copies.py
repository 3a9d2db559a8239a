"""A draft's copy of a sparse file has the same bytes and the same holes."""

import os

from tinny.base.progress import Progress
from tinny.work.drafts.carry import copy_folder, open_below


def test_holes_stay_holes(machine):
    places, copy = (0, 5000, 40 << 20), machine.folder / "copy"
    with open(machine.project / "disk", "wb") as file:
        file.truncate(256 << 20)
        for place in places:
            os.pwrite(file.fileno(), b"data", place)
    source = open_below(str(machine.project), "")
    with Progress("copying") as progress:
        assert copy_folder(source, str(copy), progress)
    os.close(source)
    machine.host("cmp", "disk", copy / "disk")
    assert (copy / "disk").stat().st_blocks * 512 < 16 << 20
