"""The image that an agent is to run on, where the host's own install is absent or made for another system."""

from tinny.base.digest import digest
from tinny.base.record import Record


class OnImage(Record):
    backend: str
    profile: str  # the container profile's name
    base: str
    key: str  # of its recipe
    has_agent: bool = False  # the user chose the image for the agent in it, so nothing is installed


def system_of(profile: str, base: str) -> str:
    """Boxes for which this is the same share their installs, which so outlast most edits of the profile."""
    return digest(f"{profile} {base}", 6)
