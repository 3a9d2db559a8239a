"""What the host's Pi has for a project. `tinny.host.pi_setup` finds it, on a cache miss."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.paths import home
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.base.cache import Watch
    from tinny.host.project import Project

AGENT_FOLDER = ".pi/agent"
SESSIONS_VARIABLE = "PI_CODING_AGENT_SESSION_DIR"


class Provider(Record):
    name: str
    urls: tuple[str, ...] = ()  # where its requests go
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[tuple[str, str, str], ...] = ()  # text, a variable and text that make a URL in their stead
    settings: tuple[str, ...] = ()  # variables that are no secret
    login_urls: tuple[str, ...] = ()
    own_urls: tuple[str, ...] = ()  # more places, which the user named


class Key(Record):
    """A place in one of Pi's files that holds a key, or says how to get one."""

    name: str  # a variable's name, of our making; the box's copy of the file has it between two NULs
    what: str
    source: tuple[str, ...]  # see tinny.host.pi_keys
    provider: str | None  # it goes to this provider, or else to `url`
    url: str | None = None
    variables: tuple[str, ...] = ()  # the host's variables that it is made from
    before: str = ""  # what Pi expects around a placeholder
    after: str = ""


class Shown(Record):
    """Read-only paths, each at its place on the host."""

    paths: tuple[str, ...]
    links: tuple[tuple[str, str], ...]
    hidden: tuple[tuple[str, bool], ...]  # credentials among them, and whether each is a folder
    guarded: tuple[str, ...]  # paths in the project that the host's Pi loads in every project


class PiFacts(Record):
    files: tuple[tuple[str, str], ...]  # their names, and the changes that make the box's copies
    keys: tuple[Key, ...]
    providers: tuple[Provider, ...]
    servers: tuple[str, ...]  # the URLs of MCP servers
    shown: Shown
    home_links: tuple[tuple[str, str], ...]  # from the box's home to what is shown
    home_copies: tuple[tuple[str, str], ...]
    sessions: str  # the host's folder for the sessions of the working folder
    sessions_moved: bool  # by a setting or a variable
    notices: tuple[str, ...]


def look_pi(project: Project, environ: Mapping[str, str]) -> PiFacts:
    def compute(watch: Watch) -> PiFacts:
        from tinny.host.pi_setup import find_setup

        return find_setup(project, agent_folder, sessions, watch)

    agent_folder = absolute(environ.get("PI_CODING_AGENT_DIR") or f"~/{AGENT_FOLDER}", project.workdir)
    sessions = environ.get(SESSIONS_VARIABLE)
    return cached(
        "pi", (project.root, project.workdir, bool(project.repository), agent_folder, sessions, home()), compute
    )


def look_isolated_pi(project: Project) -> PiFacts:
    """As for a user who has no folder of Pi's."""
    return look_pi(project, {"PI_CODING_AGENT_DIR": os.devnull})


def absolute(path: str, base: str) -> str:
    """A path as Pi reads it: `~` is the home directory, and a relative one starts at `base`."""
    return os.path.normpath(home() + path[1:] if path == "~" or path.startswith("~/") else os.path.join(base, path))


def key_prefix(key: str) -> str:
    """The beginning by which Pi tells a subscription's token from an API key."""
    return "sk-ant-oat01-" if "sk-ant-oat" in key else "sk-" if key.startswith("sk-") else ""
