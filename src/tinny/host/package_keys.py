"""Find the real token or password of a private package mirror."""

import base64
import os
from functools import lru_cache

from tinny.base.cache import stamp, unwatched
from tinny.base.problem import Problem
from tinny.config.endpoint import endpoint_of
from tinny.host.packages import Packages, look_packages
from tinny.host.writable import box_could_write


def reveal_package(source: tuple[str, ...]) -> str:
    """`source` names the host too, so a password is never sent to the host that a setting used to name."""
    environ = tuple(os.environ.items())
    origins = look_packages(os.environ).origins
    if value := _values(environ, tuple((path, stamp(path)) for path in origins)).get(source):
        return value
    message = f"the settings of {source[1]} on the host no longer have a credential for {source[-1]}"
    raise Problem("secret_missing", message, fix="put it back, or start a new box")


def authorization(packages: Packages, url: str) -> str | None:
    """The header that the user's package manager sends to this index."""
    tools = [index.tool for index in packages.indexes if index.url == url]
    for key in packages.keys:
        if key.login and key.endpoint == endpoint_of(url) and key.source[1] in tools:
            header = key.login.replace(key.placeholder, reveal_package(key.source))
            if key.login.startswith("Basic "):
                return "Basic " + base64.b64encode(header.removeprefix("Basic ").encode()).decode()
            return header
    return None


def real_address(packages: Packages, url: str) -> str:
    """An index's address, with the tokens that its path has on the host."""
    for key in packages.keys:
        if key.path and key.endpoint == endpoint_of(url) and key.placeholder in url:
            url = url.replace(key.placeholder, reveal_package(key.source))
    return url


@lru_cache(maxsize=1)
def _values(environ: tuple[tuple[str, str], ...], stamps: tuple[tuple[str, object], ...]) -> dict[tuple[str, ...], str]:
    from tinny.host.package_settings import read_with_values

    return read_with_values(dict(environ), {path: False for path, _ in stamps if box_could_write(path)}, unwatched)[1]
