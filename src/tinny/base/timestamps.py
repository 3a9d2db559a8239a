"""Times as JavaScript writes them, which is how Pi's sessions and a resident's log have them."""

import time

_LAST_SECOND = 253_402_300_799  # of the year 9999


def timestamp(seconds: float | None = None) -> str:
    """Of a time by `time.time`, or else of now."""
    seconds = time.time() if seconds is None else min(max(seconds, 0), _LAST_SECOND)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03d}Z"
