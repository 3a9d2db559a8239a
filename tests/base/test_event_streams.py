"""The parsers of a model's stream, and the usage in its events."""

import json

import pytest
from botocore.eventstream import EventStreamBuffer
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scripted_apis import aws_frame
from tinny.base import reply_usage
from tinny.base.aws_events import FrameParser
from tinny.base.sse import BrokenStream, EventParser
from tinny.base.usage import priced

quick = settings(max_examples=50, derandomize=True, deadline=None, database=None)
line = st.text("data: é😀\u2028{", min_size=1, max_size=8)
noise = st.sampled_from(["", ": data: a comment\n", "event: data\n", "id: 1\nretry: 5\n", "\n", "database: x\n"])


def at_every_cut(parser, stream):
    for cut in range(len(stream) + 1):
        feed = parser().feed
        yield feed(stream[:cut]) + feed(stream[cut:])
    feed = parser().feed
    yield [event for byte in stream for event in feed(bytes([byte]))]


@quick
@given(
    st.lists(st.tuples(noise, st.lists(line, min_size=1, max_size=3)), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_events_are_the_same_wherever_the_stream_is_cut(events, newline, bom):
    text = "".join(other + "".join(f"data: {one}\n" for one in lines) + "\n" for other, lines in events)
    stream = f"{bom}{text}data: unfinished\n".replace("\n", newline).encode()
    for found in at_every_cut(EventParser, stream):
        assert found == ["\n".join(lines) for _, lines in events]


def test_the_space_is_optional_and_bad_bytes_are_replaced():
    assert EventParser().feed(b"data:a data: b\n\ndata:  \xff\n\n") == ["a data: b", " \ufffd"]


def test_the_limit_is_on_one_event():
    assert len(EventParser(limit=20).feed(b"data: 123456789\n\n" * 50)) == 50
    for stream in (b"data: " + b"x" * 20, b"data: x\n" * 4 + b"\n"):
        with pytest.raises(BrokenStream, match="longer than 20"):
            EventParser(limit=20).feed(stream)


def test_aws_frames_are_read_as_botocore_reads_them_and_any_changed_byte_is_noticed():
    events = [{"contentBlockDelta": {"delta": {"text": "é"}}}, {"throttlingException": {"message": "slow"}}]
    stream, theirs = b"".join(map(aws_frame, events)), EventStreamBuffer()
    theirs.add_data(stream)
    assert [json.loads(frame.payload) for frame in theirs] == [value for e in events for value in e.values()]
    for found in at_every_cut(FrameParser, stream):
        assert list(map(json.loads, found)) == events
    for at in range(len(stream)):
        with pytest.raises(BrokenStream):
            FrameParser().feed(stream[:at] + bytes([stream[at] ^ 1]) + stream[at + 1 :])


names = st.sampled_from("usage choices message response metadata usageMetadata input_tokens prompt_tokens".split())
values = st.recursive(st.none() | st.integers() | st.floats() | line, lambda v: st.lists(v) | st.dictionaries(names, v))


@quick
@given(values)
def test_no_event_gives_a_count_that_is_not_a_natural_number(event):
    for api in ("completions", "responses", "anthropic", "gemini", "bedrock"):
        assert all(type(n) is int and n >= 0 for n in getattr(reply_usage, f"{api}_usage")(event).values())


def test_a_long_prompt_is_priced_by_its_tier_and_an_hours_cache_at_twice_the_input():
    rates = {"input": 1, "output": 2, "cacheRead": 0.5, "cacheWrite": 1.25}
    model = {"cost": {**rates, "tiers": [{"inputTokensAbove": 1_000_000, **{k: 2 * v for k, v in rates.items()}}]}}
    assert priced(model, {"input": 1_000_000, "output": 500_000})["cost"]["total"] == 2
    assert priced(model, {"input": 1_000_000, "cacheRead": 1_000_000})["cost"]["total"] == 3
    assert priced(model, {"cacheWrite": 1_000_000, "cacheWrite1h": 200_000})["cost"]["total"] == 1.4
