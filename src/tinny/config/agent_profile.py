"""Agent profiles as typed values. `tinny.config.agent_profile_file` reads one, on a cache miss."""

from __future__ import annotations

import os

from tinny.base.cache import cached
from tinny.base.files import list_folder
from tinny.base.paths import config_path
from tinny.base.record import Record
from tinny.config.named import Shelf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch

ISOLATED, HOST = "isolated", "host"
PROFILES = Shelf("agent profile", "agent-profiles", "agent_profile_file", "tinny agent-profile add NAME --agent AGENT")


class AgentProfile(Record):
    name: str
    agent: str
    mode: str
    folder: str


def profile_names() -> list[str]:
    folder = PROFILES.folder
    return [name for name in list_folder(folder) if not name.startswith(".") and os.path.isdir(f"{folder}/{name}")]


def profile_folder(name: str) -> str:
    if name not in (names := profile_names()):
        raise PROFILES.not_found(name, names)
    return f"{PROFILES.folder}/{name}"


def load_profile(name: str) -> AgentProfile:
    def compute(watch: Watch) -> AgentProfile:
        from tinny.config.agent_profile_file import read_profile

        watch(config_path("agents"))
        return read_profile(name, folder, watch)

    folder = profile_folder(name)
    return cached("agent-profile", folder, compute)
