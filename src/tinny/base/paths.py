"""Where tinny keeps things, and arithmetic on absolute, normalised paths."""

import os


def home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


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


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, by name alone."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> list[str]:
    """The folders above `path`, nearest first, ending in `/`."""
    found = []
    while (parent := os.path.dirname(path)) != path:
        found.append(path := parent)
    return found
