"""Containers that outlived their keeper, as when the engine itself was stopped under them."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from tinny.backends.apple_cli import apple_engine, labelled
from tinny.backends.container import LABEL
from tinny.backends.container_stage import stage_lock, stages_folder, sweep_stages
from tinny.backends.engine import Engine
from tinny.backends.kubernetes.leftovers import our_pods
from tinny.base.digest import digest
from tinny.base.problem import Problem
from tinny.base.text import say

_ENGINES = ("docker", "podman", "apple", "kubernetes")


def clear_leftovers(*, dry_run: bool) -> list[str]:
    """`ENGINE NAME` for each. Only engines that this user's tinny has used are asked, and only for its own label."""
    found: list[str] = []
    for backend in (name for name in _ENGINES if os.path.isdir(stages_folder(name))):
        try:
            names, remove = _look(backend)
            for name in names:
                if (lock := stage_lock(backend, name)).acquire(wait=False):
                    with lock:
                        if not dry_run:
                            remove(name)
                    found.append(f"{backend} {name}")
        except Problem as problem:
            say(f"left the containers of {backend} alone: {problem.message}")
        if not dry_run:
            sweep_stages(backend)
    return found


def _look(backend: str) -> tuple[list[str], Callable[[str], object]]:
    """Our containers, and what removes one."""
    if backend == "kubernetes":
        return our_pods()
    ours = digest(stages_folder())
    if backend == "apple":
        return labelled(engine := apple_engine(), LABEL, ours), partial(engine.call, "delete", "--force")
    names = (engine := Engine(backend)).call("ps", "--all", f"--filter=label={LABEL}={ours}", "--format={{.Names}}")
    return names.split(), partial(engine.call, "rm", "--force", "--volumes")
