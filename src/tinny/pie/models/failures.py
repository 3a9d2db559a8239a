"""What a provider's error means: whether to try again, when, and whether the context is too long."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Mapping

from tinny.pie.models.protocol import Failure

_MAX_MESSAGE = 4000
# Providers agree on no code for these, so their words decide.
_TOO_LONG = (
    r"(prompt|input|request)[ _](is )?too[ _](long|large)|context[ _](length|window|size)|maximum prompt length"
    r"|input token count|(input|max) length|length of the messages|token limit|too many tokens"
    r"|token count of \d+ exceeds|decoded body exceeds"
)
_THROTTLED = r"rate.?limit|throttl|too many requests|per min"
_SPENT = r"insufficient_quota|usage_?limit_?(reached|exceeded|error)|out of budget|(credit|insufficient) balance"
_PASSING = (
    r"overload|unavailable|(server|internal|api|network|provider).?(returned )?error|internalServer|time.?out|timed out"
    r"|try again|retry|busy|capacity|upstream|exhausted|modelStreamError|\b(429|5\d\d)\b"
)


class Failed(Exception):
    """Ends a request. Its text becomes the reply's `errorMessage`."""

    def __init__(self, message: str, *, retry: bool = False, after: float | None = None, overflow: bool = False):
        super().__init__(message[:_MAX_MESSAGE])
        self.failure = Failure(retry, after, overflow)


def refused(status: int, headers: Mapping[str, str], body: bytes) -> Failed:
    """For an answer whose status is not a success."""
    text = body.decode(errors="replace").strip()
    try:
        message = _message_of(json.loads(text))
    except (ValueError, RecursionError):
        message = text
    if 300 <= status < 400:
        message = f"redirected to {headers.get('location')}: correct the provider's baseUrl"
    retry = (status in (408, 409, 425, 429) or status >= 500) and status != 501 and not _says(_SPENT, text)
    overflow = status == 413 or (status not in (401, 403, 429) and _is_overflow(text))
    after = _retry_after(headers, text)
    return Failed(f"{status} {message or '(no body)'}", retry=retry and not overflow, after=after, overflow=overflow)


def reported(error: object) -> Failed:
    """For an error that came as an event, after the status 200."""
    text = json.dumps(error)
    overflow = _is_overflow(text)
    retry = _says(f"{_THROTTLED}|{_PASSING}", text) and not overflow and not _says(_SPENT, text)
    return Failed(_message_of(error), retry=retry, overflow=overflow)


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None


def _is_overflow(text: str) -> bool:
    return _says(_TOO_LONG, text) and not _says(_THROTTLED, text)


def _message_of(error: object) -> str:
    match error:
        case str():
            return error
        case {"message": str(message), "metadata": {"raw": str(upstream)}}:
            return f"{message}: {upstream}"
        case {"error": dict(inner)} | [dict(inner)]:
            return _message_of(inner)
        case {"message": str(message)} | {"error": str(message)} | {"detail": str(message)} if message:
            return message
    return json.dumps(error)


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    number = r"\d{1,12}(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, value := headers.get("retry-after", "")):
        return float(value)
    if value:
        from email.utils import mktime_tz, parsedate_tz

        try:
            return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(value)) else None
        except (ValueError, OverflowError):
            return None
    delay = re.search(rf'"retryDelay":\s*"({number})s"', body)  # Google says it here
    return float(delay[1]) if delay else None
