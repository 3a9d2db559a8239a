"""How the package managers of the host are set up."""

from __future__ import annotations

from tinny.base.cache import cached
from tinny.base.paths import is_within
from tinny.base.record import Record
from tinny.host.writable import box_could_write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from tinny.config.endpoint import Endpoint

# The variables that can matter, in upper case.
PREFIXES = (
    *"BUN_CONFIG_ BUNDLE_ CARGO_ CONDA COREPACK_ MAMBA_ROOT NPM_CONFIG_ PIP_ PNPM_CONFIG_ UV_ YARN_".split(),
    *"GOENV GOINSECURE GONO GOPRIVATE GOPROXY GOSUMDB HOME NETRC PATH XDG_CONFIG_".split(),
)


class Index(Record):
    """A place that a package manager fetches from."""

    tool: str
    url: str  # with no credential
    endpoint: Endpoint
    why: str
    protocol: str = ""  # how to learn its download hosts; see tinny.host.registry_probe


class PackageKey(Record):
    """Where a private mirror's token or password is. Its value is never here."""

    name: str
    placeholder: str
    source: tuple[str, ...]
    endpoint: Endpoint
    login: str  # the Authorization header that it makes, before any Base64, with the placeholder in it
    path: str = ""  # or else the start of the index's path, which ends in the placeholder


class Packages(Record):
    indexes: tuple[Index, ...] = ()
    mirrored: tuple[str, ...] = ()  # tools that do not use their default registry
    variables: tuple[tuple[str, str, str], ...] = ()  # name, value, tool
    files: tuple[tuple[str, str], ...] = ()  # path in the box's home, content; empty if the host has no such settings
    apt: tuple[tuple[str, str], ...] = ()  # path under /etc/apt, content
    authorities: tuple[str, ...] = ()  # CA files that the settings name
    mounts: tuple[tuple[str, str, str], ...] = ()  # source, target, tool
    keys: tuple[PackageKey, ...] = ()
    exposed: tuple[str, ...] = ()  # what may be private, and enters a box all the same
    notices: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()  # every file and link that had a say
    named: tuple[str, ...] = ()  # further variables that those files refer to


def path_outside(path: str, project: str | None) -> str:
    """PATH less the project's folders, which are not yet known as writable before its first box."""
    return ":".join(folder for folder in path.split(":") if not (project and is_within(folder, project)))


def look_packages(environ: Mapping[str, str], project: str | None = None) -> Packages:
    """Nothing in `project`, or in a folder that a box could write, has a say."""
    own = {name: value for name, value in environ.items() if name.upper().startswith(PREFIXES)}
    own["PATH"] = path_outside(own.get("PATH", ""), project)
    ignored: dict[str, bool] = {}  # path -> whether it is in the project

    def read(watch: Callable[[str], str]) -> Packages:
        from tinny.host.package_settings import read_packages

        return read_packages(own, ignored, watch)

    # Which variables and which folders matter is known only once the files are read. Mostly one round is all.
    while True:
        packages = cached("packages", (sorted(own.items()), ignored), read)
        named = {name: environ[name] for name in packages.named if name in environ and name not in own}
        inside = {path: bool(project and is_within(path, project)) for path in packages.origins if path not in ignored}
        exposed = {path: here for path, here in inside.items() if here or box_could_write(path)}
        if not named and not exposed:
            return packages
        own |= named
        ignored |= exposed
