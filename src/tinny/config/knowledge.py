"""Read what tinny knows of other programs, from the TOML files in `data`. Not for the start path."""

import tomllib
from collections.abc import Callable
from typing import Any

from tinny.base.cache import unwatched
from tinny.base.paths import package_path


def knowledge(name: str, watch: Callable[[str], str] = unwatched) -> dict[str, Any]:
    """`watch` is that of `cached`."""
    with open(watch(package_path("config", "data", f"{name}.toml")), "rb") as file:
        return tomllib.load(file)
