"""A container profile as a typed value. `tinny.config.container_profile_file` parses it."""

from __future__ import annotations

from tinny.base.record import Record
from tinny.config.named import Shelf

HOST = "host"  # the machine's own tools: it has no file
PROFILES = Shelf("container profile", "profiles", "container_profile_file", "tinny container-profile apply NAME")


class ContainerProfile(Record):
    """See docs/container-profiles.md for the fields."""

    name: str
    description: str
    base_image: str
    package_manager: str | None  # as written, or as the base image's name tells
    user: str
    packages: tuple[str, ...]  # `extra_packages` too
    global_tools: tuple[str, ...]
    post_install: tuple[str, ...]
    post_setup: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    cpus: int | None
    memory: int | None  # bytes
    workspace_state: tuple[str, ...]
