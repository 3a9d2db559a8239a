"""Find the keys in Pi's files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from tinny.base.digest import digest
from tinny.config.credentials import Span, credential_spans

_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)
_QUERY_VALUE = re.compile(r"[?&](?:[^=&#]*+=)?([^&#]+)")
_USER_INFO = re.compile(r"(?<=://)[^/?#\s]*@")


def strings(value: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string within `value`, with the names and positions that lead to it."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(item, (*place, str(step)))


def found_at(value: Any, *place: str) -> Any:
    """What those names and positions lead to, or None."""
    for step in place:
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def urls_in(entry: Any) -> list[str]:
    """Where a provider of models.json or a server of mcp.json is."""
    return [text for place, text in strings(entry) if place[-1:] in (("baseUrl",), ("url",))]


def whereabouts(entry: Any) -> str:
    """A digest of the entry's hosts, which must not change under a running box."""
    return digest(repr(sorted({without_user(url).split("/")[2:3][0] for url in urls_in(entry) if "://" in url})), 8)


def split_scheme(value: str) -> tuple[str, str]:
    """`Bearer abc` as the part that is no secret and the part that is."""
    scheme = _SCHEME.match(value)
    return (scheme[0], value[scheme.end() :]) if scheme else ("", value)


def without_user(url: str) -> str:
    return _USER_INFO.sub("", url)


def keys_in_query(url: str) -> list[Span]:
    """Where each value in the query that holds a credential begins and ends."""
    spans = credential_spans(url, wary=True)
    values = (found.span(1) for found in _QUERY_VALUE.finditer(url, len(url.partition("?")[0])))
    return [(start, end) for start, end in values if any(a < end and start < b for a, b in spans)]
