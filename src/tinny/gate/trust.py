"""The certificates that a box trusts."""

from tinny.base.files import make_folder
from tinny.base.paths import cache_path


def trust_folder() -> str:
    """A folder that holds `ca.pem` and `bundle.pem` and no private key."""
    return make_folder(cache_path("trust"))
