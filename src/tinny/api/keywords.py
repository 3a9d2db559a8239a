"""The box options as keywords of `tinny.Box`. Values are spelled as on the command line."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class BoxKeywords(TypedDict, total=False):
    allow: Sequence[str]
    network: Literal["allowlist", "open", "none"]
    env: Sequence[str] | Mapping[str, str]
    secret: Sequence[str]
    mount: Sequence[str]
    publish: Sequence[int | str]
    draft: str
    backend: str
    runtime: str
    container_profile: str
    profile: str
    config: str | os.PathLike[str]
    cpus: float | str
    memory: int | str
    max_cost: float | str
    max_tokens: int | str
    max_time: float | str
    unmetered: Sequence[str]
    no_checkpoint: bool
    unprotected: Sequence[str | os.PathLike[str]]
