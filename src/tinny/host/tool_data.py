"""Read the data on tools and /etc, and match it against the host. Needed only on a cache miss."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from tinny.base.paths import package_path

if TYPE_CHECKING:
    from tinny.base.cache import Watch

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)|^[ \t]*(?:[#;]|//[ \t]).*?$", re.DOTALL | re.MULTILINE)
_CREDENTIAL = re.compile(
    rb"private key-----"
    rb"|://[^/\s:@]*:[^/\s@]+@|://[\w-]{20,}@|/t/[\w-]{16,}/"  # in a URL
    rb"|<(?:password|passphrase)>[^<]"
    rb"|(?:password|passwd|secret|token|api_?key|access_key|_auth|_pw|_pat)[\"']?[ \t]*=[ \t]*[\"']?[^\s\"'$=]"
)


def load(name: str, watch: Watch) -> dict[str, Any]:
    with open(watch(package_path("config", "data", f"{name}.toml")), "rb") as file:
        return tomllib.load(file)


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
        exact = not any(sign in first for sign in "*?[")
        for name in names:
            if name == first if exact else fnmatchcase(name, first):
                rests.setdefault(os.path.join(folder, name), []).append(rest)
    found = []
    for path, deeper in rests.items():
        if "" in deeper:
            found.append(path)
        elif os.path.isdir(path):
            found += matching(path, deeper, watch)
    return found


def holds_credential(content: bytes) -> bool:
    """Whether a settings file has a key or a password outside its comments."""
    return b"\0" not in content and bool(_CREDENTIAL.search(_COMMENT.sub(b"", content.lower())))
