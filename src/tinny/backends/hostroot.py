"""What a back end adds to the tools of the `host` container profile: /etc and a little of /sys."""

from __future__ import annotations

import os
import sys

from tinny.base.cache import cached, unwatched
from tinny.base.locks import Lock
from tinny.base.paths import cache_path
from tinny.plan.spec import BoxSpec, Link, Mount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch
    from tinny.host.etc import Entries

_PROCESSORS = "/sys/devices/system"  # their number, caches and memory nodes


class HostRoot:
    def __init__(self, spec: BoxSpec, image: str | None = None) -> None:
        """With the folder of an `image`, /etc is a copy of that one's."""
        copies = cache_path("etc-1")
        own: Entries = {file.path.removeprefix("/etc/"): os.fsencode(file.content) for file in spec.files}

        def make(watch: Watch = unwatched) -> str:
            from tinny.backends.etc_copy import make_copy

            return make_copy(copies, own, watch, image)

        name = cached("etc", (own, image), make)
        while True:
            self._lock = Lock(f"{copies}/{name}.lock", shared=True)
            self._lock.acquire()
            if os.path.lexists(f"{copies}/{name}/profile"):
                break
            self._lock.release()
            name = make()
        self.env: dict[str, str] = {}
        self.python = os.path.realpath(sys.executable)
        self.links: list[Link] = []
        self.mounts = [Mount(f"{copies}/{name}", "/etc")]
        if os.path.isdir(_PROCESSORS):
            self.mounts.append(Mount(_PROCESSORS, _PROCESSORS))

    def release(self) -> None:
        """The box has ended."""
        self._lock.release()
