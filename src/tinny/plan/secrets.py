"""What a box holds in a key's stead."""

from tinny.base.digest import digest

PLACEHOLDER = "tinny-placeholder-"


def placeholder_for(name: str) -> str:
    """The same in every run, so that it stays good in files that an agent keeps. None is part of another."""
    return PLACEHOLDER + digest(name, 12)
