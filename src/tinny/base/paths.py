"""Where tinny keeps things, and arithmetic on absolute, normalised paths."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

WORKSPACE = "/workspace"  # in a box
# Where every box has pie. The script bin/pie knows these too.
PIE_LIBRARY = "/run/tinny/pie"
PIE_EXTRAS = "/run/tinny/pie-extras"
PIE_BIN = f"{PIE_LIBRARY}/tinny/bin"
FIRST_BIN = f"{PIE_BIN}/first"  # on PATH before the system's tools, whose xdg-open is of no use in a box
# Plain Python, so that they run on any image.
PIE_NEEDS = ("ruamel/yaml", "prompt_toolkit", "wcwidth", "markdown_it", "mdurl", "pygments")
PIE_WANTS = ("PIL", "pillow.libs")  # compiled, so only for a box with the host's Python


def home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"  # it has been deleted


def _xdg(variable: str, default: str, parts: tuple[str, ...]) -> str:
    base = os.environ.get(variable, "")
    if not base.startswith("/"):  # the XDG specification says to ignore a relative value
        base = os.path.expanduser(default)
    return os.path.join(base, "tinny", *parts)


def config_path(*parts: str) -> str:
    return _xdg("XDG_CONFIG_HOME", "~/.config", parts)


def state_path(*parts: str) -> str:
    return _xdg("XDG_STATE_HOME", "~/.local/state", parts)


def cache_path(*parts: str) -> str:
    return _xdg("XDG_CACHE_HOME", "~/.cache", parts)


def package_path(*parts: str) -> str:
    """A file that ships inside the tinny package."""
    return os.path.join(os.path.dirname(os.path.dirname(__file__)), *parts)


def in_box() -> bool:
    return os.path.exists("/run/tinny/guest")


def installed_libraries(names: tuple[str, ...]) -> dict[str, str]:
    """The real folders of those that this Python has, found without importing them."""
    paths = ((name, f"{top}/{name}") for top in reversed(sys.path) if top.startswith("/") for name in names)
    return {name: os.path.realpath(path) for name, path in paths if os.path.isdir(path)}


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, by name alone."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_named_like(name: str, pattern: str) -> bool:
    """The pattern may have one `*`."""
    start, star, end = pattern.partition("*")
    return name.startswith(start) and name.endswith(end) if star else name == pattern


def outermost(paths: Collection[str]) -> list[str]:
    """Those that lie in no other, in their order."""
    return [path for path in paths if not any(other != path and is_within(path, other) for other in paths)]


def innermost(folders: Collection[str], path: str) -> str | None:
    """The deepest of these that is, or holds, `path`."""
    return max((folder for folder in folders if is_within(path, folder)), key=len, default=None)


def parents(path: str) -> list[str]:
    """The folders above `path`, nearest first, ending in `/`."""
    found = []
    while (parent := os.path.dirname(path)) != path:
        found.append(path := parent)
    return found
