"""Where an agent is: on the host's PATH, or among tinny's own installs.

versions/N        one install, which never changes. Boxes see `versions`, read-only
versions/current  a link to the newest, so a running box gets an update in its next session
in-use            locked by each box that began since the newest landed
in-use.N.M        the same, of boxes that began while N was the newest, before M
release           what the registry last said was the package's version
linked            on an image that has the agent, the key of its recipe
checked           touched whenever an update is looked for
lock              held by the installer
"""

from __future__ import annotations

import os
import time

from tinny.base.digest import digest
from tinny.base.files import list_folder, make_folder, read_bytes, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.record import Record
from tinny.host.image import OnImage, system_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from tinny.config.agent import Agent

CURRENT = "current"
_DAY = 24 * 3600


def on_host(agent: Agent, environ: Mapping[str, str]) -> str | None:
    """The host's own program, if that is the one to run."""
    return find_on_path(agent.binary, environ.get("PATH", "").split(":")) if agent.binary and not agent.pinned else None


def find_on_path(program: str, folders: Sequence[str]) -> str | None:
    """For a program that runs in a box. What runs on the host comes from `tinny.host.programs`."""
    paths = (f"{folder}/{program}" for folder in folders if folder.startswith("/"))
    return next((path for path in paths if os.access(path, os.X_OK) and os.path.isfile(path)), None)


def installs_folder() -> str:
    return os.path.realpath(state_path("agents-2"))


class Install(Record):
    folder: str
    on: OnImage | None = None  # it is made in a box on that image, and serves no other

    @staticmethod
    def of(agent: Agent, on: OnImage | None = None) -> Install:
        source = agent.native.install_command if agent.native else agent.package.removesuffix("@latest")
        system = f"@{system_of(on.profile, on.base)}" if on else ""
        return Install(f"{installs_folder()}/{agent.name}-{digest(source, 4)}{system}", on)

    @property
    def versions(self) -> str:
        return f"{self.folder}/versions"

    def exists(self) -> bool:
        return os.path.isdir(f"{self.versions}/{CURRENT}")

    def is_ready(self) -> bool:
        """One that only links to an image's own agent must be made again for another recipe."""
        linked = self.on and read_bytes(f"{self.folder}/linked")
        return self.exists() and not (self.on and linked and linked != self.on.key.encode())

    def is_due(self, agent: Agent) -> bool:
        """A vendor's installer cannot be asked whether there is news, so it is run less often."""
        try:
            age = time.time() - os.stat(f"{self.folder}/checked").st_mtime
        except FileNotFoundError:
            return True
        return abs(age) > (7 * _DAY if agent.native else _DAY)

    def note_checked(self) -> None:
        write_atomic(f"{self.folder}/checked", str(time.time()))

    def hold(self) -> Lock:
        """Keep the newest version and all later ones, until the lock is released."""
        make_folder(self.versions)
        lock = Lock(f"{self.folder}/in-use", shared=True)
        lock.acquire()
        return lock

    def next_version(self) -> int:
        return max(self._numbers(), default=0) + 1

    def land(self, made: str, version: int) -> None:
        """Make the folder `made` the newest. This and `prune` need the installer's lock."""
        before = int(os.readlink(f"{self.versions}/{CURRENT}")) if self.exists() else 0
        os.rename(made, f"{make_folder(self.versions)}/{version}")
        remove_tree(link := f"{self.folder}/link")
        os.symlink(str(version), link)
        os.replace(link, f"{self.versions}/{CURRENT}")
        if os.path.exists(in_use := f"{self.folder}/in-use"):
            os.rename(in_use, f"{in_use}.{before}.{version}")

    def prune(self) -> None:
        """Remove the versions that no running box can be using."""
        needed = [int(os.readlink(f"{self.versions}/{CURRENT}"))] if self.exists() else []
        for name in (name for name in list_folder(self.folder) if name.startswith("in-use.")):
            lock = Lock(f"{self.folder}/{name}")
            if lock.acquire(wait=False):
                os.unlink(lock.path)
                lock.release()
            else:
                needed.append(int(name.split(".")[1]))
        for number in self._numbers():
            if number < min(needed, default=0):
                remove_tree(f"{self.versions}/{number}")

    def _numbers(self) -> list[int]:
        return [int(name) for name in list_folder(self.versions) if name.isdecimal()]
