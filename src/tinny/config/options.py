"""The box options, as the command line, the project file and `tinny.Box` all give them."""

from __future__ import annotations

from tinny.base.record import Record
from tinny.config.endpoint import Endpoint

PROJECT_FILE = ".agent-sandbox.toml"


class MountOption(Record):
    source: str
    target: str
    writable: bool = False


class Publish(Record):
    host_port: int
    box_port: int


class BoxOptions(Record):
    """None and () mean "not given"."""

    allow: tuple[Endpoint, ...] = ()
    network: str | None = None  # allowlist, open or none
    env: tuple[tuple[str, str | None], ...] = ()  # a value of None takes the host's
    secrets: tuple[tuple[str, Endpoint], ...] = ()
    mounts: tuple[MountOption, ...] = ()
    publish: tuple[Publish, ...] = ()
    draft: str | None = None
    backend: str | None = None
    runtime: str | None = None
    container_profile: str | None = None
    profile: str | None = None
    config: str | None = None
    cpus: float | None = None
    memory: int | None = None  # bytes
    max_cost: float | None = None
    max_tokens: int | None = None
    max_time: float | None = None  # seconds
    unmetered: tuple[Endpoint, ...] = ()
    no_checkpoint: bool | None = None
    unprotected: tuple[str, ...] = ()
    state_scope: str | None = None  # worktree or repository
    git_write: bool | None = None
    notices: tuple[str, ...] = ()  # what came up while they were settled


def parse_options(given: dict[str, object], folder: str) -> BoxOptions:
    """`given` is keyed by option name (`allow`, `container_profile`), and relative paths start at `folder`."""
    if not given:
        return BoxOptions()
    from tinny.config.values import read_keywords

    return read_keywords(given, folder)
