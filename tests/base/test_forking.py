"""Work that is spread over processes comes out as if one had done it."""

import os

import pytest

from tinny.base.forking import spread


@pytest.mark.parametrize("count", [0, 1, 2, 128, 129, 5000])
def test_each_item_is_done_once_and_in_order(count):
    assert [item for piece in spread(list, range(count), 4) for item in piece] == [*range(count)]


def test_what_another_process_dies_of_is_done_again():
    parent = os.getpid()

    def work(piece):
        if os.getpid() != parent:
            os._exit(1)
        return sum(sum(range(20_000)) * 0 + item for item in piece)

    assert sum(spread(work, range(300), 2)) == sum(range(300))


def test_an_error_is_raised_here_and_leaves_no_descriptor():
    before = os.listdir("/dev/fd")
    with pytest.raises(ZeroDivisionError):
        spread(lambda piece: [1 / (item - 250) for item in piece], range(300), 2)
    assert len(os.listdir("/dev/fd")) <= len(before)
