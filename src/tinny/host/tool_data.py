"""Match the data on tools and /etc against the host. Needed only on a cache miss."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING, Any

from tinny.base.paths import home

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_XML_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_LINE_COMMENT = re.compile(rb"^[ \t]*(?:[#;]|//[ \t]).*", re.MULTILINE)
_CREDENTIAL = re.compile(
    rb"private key-----"
    rb"|://[^/\s:@]*:[^/\s@]+@|://[\w-]{20,}@|/t/[\w-]{16,}/"  # in a URL
    rb"|<(?:password|passphrase)>[^<]"
    rb"|(?:password|passwd|secret|token|api_?key|_key|_auth|_pw|_pat)[\"']?[ \t]*[=:][ \t]*[\"']?[^\s\"'$=:]"
)


def variables_in(rules: dict[str, Any]) -> list[str]:
    """The names of the variables that places begin with."""
    return re.findall(r"'\$(\w+)", repr(rules))


def expand(places: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """Fill in a leading `~` or `$NAME`. A place whose variable is not an absolute path is dropped."""
    found = []
    for place in places:
        first, slash, rest = place.partition("/")
        start = home() if first == "~" else environ.get(first[1:], "-") if first.startswith("$") else first
        if (path := start + slash + rest).startswith("/"):
            found.append(path)
    return found


def is_like(name: str, patterns: Iterable[str]) -> bool:
    """Whether the name matches one of the patterns, in which `*` matches `/` too."""
    return bool(_any_of(tuple(patterns)).match(name))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def matching(folder: str, patterns: Iterable[str], watch: Watch) -> list[str]:
    """The paths below `folder` that match a pattern. Each folder that is looked into is watched."""
    rests: dict[str, list[str]] = {}
    names = names_in(watch(folder))
    for pattern in patterns:
        first, _, rest = pattern.partition("/")
        for name in filter(_any_of((first,)).match if "*" in first or "[" in first else first.__eq__, names):
            rests.setdefault(os.path.join(folder, name), []).append(rest)
    found = []
    for path, deeper in rests.items():
        if "" in deeper:
            found.append(path)
        if (deeper := list(filter(None, deeper))) and os.path.isdir(path):
            found += matching(path, deeper, watch)
    return found


def holds_credential(content: bytes, *, in_comments: bool = True) -> bool:
    """Whether a settings file has a key or a password. Examples in XML comments never count."""
    if b"\0" in content:
        return False
    text = _XML_COMMENT.sub(b"", content.lower())
    return bool(_CREDENTIAL.search(text if in_comments else _LINE_COMMENT.sub(b"", text)))


def start_of(path: str, size: int = 1 << 16) -> bytes:
    """The first bytes of a file; none if it cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(size) or b""
    except OSError:
        return b""


def mode_of(path: str) -> int:
    """The kind and permissions of what is at `path`, itself if it is a link; 0 if it is missing."""
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0
