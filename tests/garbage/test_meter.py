"""Whatever a box asks and a model answers, the meter goes on, and counts a sound amount."""

import contextlib
import json
import math
import random

import pytest

from support.garbage import damaged, each_change
from tinny.gate.asking import Ask, read_ask, request_body
from tinny.gate.charge import retry_seconds
from tinny.gate.frames import Frames
from tinny.gate.tally import Tally

MODEL = {"cost": {"input": 1, "output": 2}}
USAGE = {"prompt_tokens": 3, "input_tokens": 3, "inputTokens": 3, "total_tokens": 9}
USAGE |= {"iterations": [{"input_tokens": 4}], "cacheDetails": [{"ttl": "1h", "inputTokens": 3}]}
EVENT = {"type": "x", "model": "m", "choices": [{"delta": {"content": "a"}}], "usage": USAGE}
GEMINI = {"candidates": [{"content": {}}], "usageMetadata": {"promptTokenCount": 3, "totalTokenCount": 9}}


def is_sound(spend):
    return all(0 <= amount < math.inf for amount in spend.as_dict().values())


@pytest.mark.parametrize("path", ["/messages", "/completions", "/responses", ":generateContent", "/converse"])
def test_any_event_comes_to_a_sound_amount(path):
    for event in (*each_change(EVENT), *each_change(GEMINI), *each_change({"response": EVENT})):
        (tally := Tally(path)).take(json.dumps(event))
        counts, _ = tally.result({"input": 1, "output": 1}, ended=True)
        assert is_sound(Ask(path, "m", 1).spend(counts, MODEL)), event


def test_a_reply_with_no_candidate_is_counted():
    (tally := Tally(":generateContent")).take('{"candidates": [], "usageMetadata": {"promptTokenCount": 3}}')
    counts, estimated = tally.result({"input": 7, "output": 50}, ended=True)
    assert (counts["input"], counts["output"], estimated) == (3, 0, False)


def test_any_request_has_a_sound_bound():
    request = {"model": "m", "max_tokens": 3, "n": 2, "service_tier": "x", "generationConfig": {"maxOutputTokens": 2}}
    for data in (b"[" * 100_000, *(json.dumps(each).encode() for each in each_change(request))):
        assert is_sound(read_ask("/messages", data, request_body(data) or {}).bound(MODEL)), data


def test_any_time_to_retry_is_sound():
    chance = random.Random(1)
    for value in [b"Wed, 21 Oct 2015 07:28:00 +0100", b"1e5"] * 500:
        assert 0 <= (retry_seconds(damaged(value, chance).decode("latin-1")) or 0) <= 30 * 86400


def test_damaged_frames_read_the_same_however_they_are_cut():
    chance = random.Random(1)
    for _ in range(500):
        data = damaged(b"\x01\x83abcdxyz\x89\0\x80\x7e\0\3abc\x81\x7f\0\0\0\0\0\0\0\1a", chance)
        frames, found = Frames(), []
        with contextlib.suppress(ValueError):
            for byte in data:
                found += frames.feed(bytes([byte]))
            assert found == Frames().feed(data)
