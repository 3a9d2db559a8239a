"""Which boxes run. A keeper holds the lock `KEY.lock` for as long as it lives, and says the rest in `KEY.status`."""

from __future__ import annotations

import marshal
import os

from tinny.base.files import remove_file, write_atomic
from tinny.base.locks import Lock, is_held
from tinny.base.paths import state_path
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.spec import BoxSpec

RUNNING, STOPPED, UNKNOWN = "running", "stopped", "unknown"
OWN = "+"  # begins the key of a box that is not shared, and no workspace's name


class Status(Record):
    state: str = RUNNING
    profile: str = ""
    projects: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()  # folders in tinny's state
    sessions: int = 0
    stops_at: float | None = None  # by `time.monotonic`
    image: str | None = None  # its recipe's key
    working: tuple[str, ...] = ()  # agents, as of the keeper's last look


def status_of(spec: BoxSpec, sessions: int = 1, stops_at: float | None = None) -> Status:
    projects = tuple(member.project.root for member in spec.members) or (spec.project,)
    uses = (spec.home, *spec.states, *(install.folder for install in spec.installs))
    return Status(
        RUNNING, spec.container_profile, projects, uses, sessions, stops_at, spec.image.key if spec.image else None
    )


def box_file(key: str, kind: str) -> str:
    return state_path("boxes-1", f"{key}.{kind}")


def no_new_boxes() -> Lock:
    """While this is held, no box begins."""
    return Lock(state_path("locks", "boxes"))


class Presence:
    def __init__(self, key: str | None = None) -> None:
        self.key = key or OWN + os.urandom(8).hex()
        self.lock = Lock(box_file(self.key, "lock"))

    def claim(self, status: Status) -> bool:
        """False if another has this key."""
        with Lock(no_new_boxes().path, shared=True):
            if not self.lock.acquire(wait=self.key.startswith(OWN)):
                return False
            self.publish(status)
        return True

    def publish(self, status: Status) -> None:
        write_atomic(box_file(self.key, "status"), marshal.dumps(status.as_dict()), durable=False)

    def close(self) -> None:
        for kind in ("socket", "status", "lock"):
            remove_file(box_file(self.key, kind))
        self.lock.release()


def read_status(key: str) -> Status:
    try:
        if not is_held(box_file(key, "lock")):
            return Status(STOPPED)
        try:
            with open(box_file(key, "status"), "rb") as file:
                return Status(**marshal.loads(file.read()))
        except FileNotFoundError:
            return Status(UNKNOWN if is_held(box_file(key, "lock")) else STOPPED)
    except (OSError, EOFError, ValueError, TypeError):
        return Status(UNKNOWN)


def all_statuses() -> dict[str, Status]:
    """By key, those of killed keepers too. Raises OSError if they cannot be listed."""
    try:
        names = sorted(os.listdir(state_path("boxes-1")))
    except FileNotFoundError:
        return {}
    return {name[:-5]: read_status(name[:-5]) for name in names if name.endswith(".lock")}
