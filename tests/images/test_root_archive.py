"""An image's archive is hostile."""

import io
import os
import tarfile

import pytest

from tinny.backends.imageroot_archive import unpack
from tinny.backends.imageroot_store import inside
from tinny.base.problem import Problem
from tinny.base.progress import Progress

FOLDER, LINK, HARD = {"type": tarfile.DIRTYPE, "mode": 0o755}, {"type": tarfile.SYMTYPE}, {"type": tarfile.LNKTYPE}


def archive(*members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as tar:
        for name, fields in members:
            entry = tarfile.TarInfo(name)
            for field, value in ({} if "type" in fields else {"size": 3}).items() | fields.items():
                setattr(entry, field, value)
            tar.addfile(entry, io.BytesIO(b"new"))
    return data.getvalue()


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("old")
    yield tmp_path / "root"
    assert [(file.name, file.read_text(), file.stat().st_nlink) for file in (tmp_path / "outside").iterdir()] == [
        ("file", "old", 1)
    ]


def fill(root, data):
    unpack(io.BytesIO(data), str(root), Progress("unpacking"))


@pytest.mark.parametrize(
    "members",
    [
        [("../outside/file", {})],
        [("a", LINK | {"linkname": "../outside"}), ("a/file", {})],
        [("a", LINK | {"linkname": "../outside"}), ("a", FOLDER), ("a/more", {})],
        [("a", HARD | {"linkname": "../outside/file"})],
        [("a", LINK | {"linkname": "../outside"}), ("b", HARD | {"linkname": "a/file"})],
        [("a", FOLDER), ("a", LINK | {"linkname": "../outside"}), ("a/file", {})],
        [("a/" * 3000, {})],
    ],
)
def test_an_archive_that_reaches_out_is_refused(root, members):
    with pytest.raises(Problem, match="cannot be unpacked"):
        fill(root, archive(*members))


def test_an_archive_that_was_cut_short_is_refused(root):
    with pytest.raises(Problem, match="cannot be unpacked"):
        fill(root, archive(("a", {}))[:513])


def test_a_file_replaces_a_link_and_is_not_written_through_it(root):
    link = LINK | {"linkname": "../outside/file"}
    fill(root, archive(("a", link), ("b", HARD | {"linkname": "a"}), ("a", {}), ("b", {}), (f"{root}/c", {})))
    assert [path.read_text() for path in (root / "a", root / "b", root / str(root)[1:] / "c")] == ["new"] * 3


def test_privileges_devices_and_roots_own_files_are_left_out(root):
    members = [
        ("su", {"mode": 0o6777, "mtime": 1234}),
        ("disk", {"type": tarfile.BLKTYPE}),
        ("shadow", {"mode": 0o640}),
        ("copy", HARD | {"linkname": "shadow"}),
        ("root", FOLDER | {"mode": 0o700}),
        ("root/token", {}),
        ("shut", FOLDER | {"mode": 0, "uid": 7}),
        ("shut/file", {"mode": 0, "uid": 7}),
    ]
    fill(root, archive(*members))
    modes = {str(path.relative_to(root)): path.stat().st_mode & 0o7777 for path in root.rglob("*")}
    assert modes == {"su": 0o755, "shut": 0o755, "shut/file": 0o644}
    assert (root / "su").stat().st_mtime == 1234


def test_links_are_resolved_as_a_box_would(root):
    (root / "usr").mkdir()
    for name, target in {"up": "../../usr", "top": "/usr", "loop": "loop", "out": "../outside", "self": "/"}.items():
        os.symlink(target, root / name)
    found = [inside(str(root), f"/{name}") for name in ("up", "top", "self/top", "loop", "out", "self")]
    assert found == [f"{root}/usr"] * 3 + [None, None, str(root)]
