"""Whatever a carrier answers, only the writable mounts change, and only by whole batches."""

import io
import os

import pytest

from tinny.base.problem import Problem
from tinny.guest.carry_records import END, FILE, FOLDER, GONE, LINK, Item, write_item, write_piece

DATA, GUARDED, HOME, DRAFT = range(4)  # the trees, in the order of their paths


def batch(*items):
    out = io.BytesIO()
    for item in (*items, Item(END)):
        write_item(out, item)
        if item.kind == FILE:
            write_piece(out, b"box")
            write_piece(out, b"")
    return out.getvalue()


@pytest.fixture
def answer(pod):
    (pod.data / "guarded").mkdir()
    (pod.data / "guarded/file").write_text("user")
    pod.mount(pod.data, "/mnt/data", writable=True)
    pod.mount(pod.data / "guarded", "/mnt/data/guarded")
    with pod.connect() as carrier:
        carrier.sendall(batch())
        pod.carrying.send()

        def answer(data):
            carrier.sendall(data)
            carrier.shutdown(1)
            return pod.carrying.fetch()

        yield answer
    assert [(path.name, path.read_text()) for path in (pod.data / "guarded").iterdir()] == [("file", "user")]


@pytest.mark.parametrize("path", ["../out", "/out", "a//b", "a/./b", "", "a\0b", "a/" * 200 + "b", "a" * 5000])
def test_a_path_that_is_not_plain_refuses_the_batch(pod, answer, path):
    with pytest.raises(Problem, match="damaged"):
        answer(batch(Item(FILE, DRAFT, "first"), Item(FILE, DRAFT, path)))
    assert os.listdir(pod.draft) == []


@pytest.mark.parametrize("tree", [GUARDED, 9])
def test_only_a_writable_mount_takes_anything(answer, tree):
    with pytest.raises(Problem, match=r"read-only|damaged"):
        answer(batch(Item(FILE, tree, "file")))


def test_no_link_is_followed_and_no_inner_mount_is_reached(pod, answer):
    items = [Item(LINK, DATA, "way", text="guarded"), Item(FILE, DATA, "way/file"), Item(GONE, DATA, "way/file")]
    items += [Item(FILE, DATA, "guarded/new"), Item(GONE, DATA, "guarded/file"), Item(FOLDER, DATA, "GUARDED")]
    items += [Item(LINK, DATA, "last", text="guarded/file"), Item(FILE, DATA, "last", 0o6755)]
    assert len(answer(batch(*items))) == 4
    assert sorted(os.listdir(pod.data)) == ["guarded", "last", "way"]
    assert (pod.data / "last").lstat().st_mode == 0o100755


@pytest.mark.parametrize("cut", [1, 20, 26, 40])
def test_a_batch_that_is_cut_changes_nothing(pod, answer, cut):
    with pytest.raises(Problem, match="have not come back: the connection has ended"):
        answer(batch(Item(FILE, HOME, "first"), Item(FILE, DRAFT, "second"))[:-cut])
    assert os.listdir(pod.home) == os.listdir(pod.draft) == []
