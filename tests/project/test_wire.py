"""Whatever a box sends, the keeper gets fields or a ConnectionError."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.guest.wire import Wire, wire_pair


@given(st.lists(st.binary(max_size=300), min_size=1, max_size=20))
def test_fields_arrive_as_sent(fields):
    ours, theirs = wire_pair()
    ours.send(*fields)
    assert Wire(theirs).receive() == (fields, [])


@given(st.integers(0, 40), st.binary(max_size=40))
def test_noise_is_fields_or_a_connection_error(size, noise):
    ours, theirs = wire_pair()
    os.write(theirs, size.to_bytes(4, "big") + noise)
    os.close(theirs)
    try:
        fields, _ = ours.receive()
    except ConnectionError:
        return
    assert sum(len(field) + 4 for field in fields) == size


def test_a_huge_message_is_refused_before_it_is_read():
    ours, theirs = wire_pair()
    os.write(theirs, b"\x7f\xff\xff\xff")
    with pytest.raises(ConnectionError):
        ours.receive()
    os.close(theirs)
