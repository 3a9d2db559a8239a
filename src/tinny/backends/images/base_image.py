"""Look for a newer version of a recipe's base image."""

from __future__ import annotations

import json
from collections.abc import Mapping

from tinny.backends.engine import Engine
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import say

_PULL_SECONDS = 15 * 60


def refresh_base(engine: Engine, base: str, proxies: Mapping[str, str]) -> None:
    """Only one that came from a registry: a pull would put a stranger's image in place of the user's own."""
    found = engine.attempt("image", "inspect", base)
    if found.returncode or not (name := _pulled_as(base, found.stdout)):
        return
    say(f"looking for a newer {name}")
    try:
        with Progress(f"pulling {name}"):
            engine.call("image", "pull", name, seconds=_PULL_SECONDS, env=proxies)
    except Problem as problem:
        say(f"keeping the base image that {engine.name} has, since {problem.message}")


def _pulled_as(base: str, inspected: bytes) -> str | None:
    try:
        about = json.loads(inspected)[0]
        if "RepoTags" in about:
            names = about["RepoTags"] if about["RepoDigests"] else []
        else:  # Apple's, which gives a registry to the name of each image that it pulls
            names = list(filter(_has_registry, [about["configuration"]["name"]]))
        ours = (name for name in names if f"/{name}".endswith((f"/{base}", f"/{base}:latest")))
        name = next(ours, base if names and _has_registry(base) and "@" not in base else None)
    except (ValueError, LookupError, TypeError):
        return None
    return None if not name or name.startswith("localhost/") else name


def _has_registry(name: str) -> bool:
    first, slash, _ = name.partition("/")
    return bool(slash) and ("." in first or ":" in first or first == "localhost")
