"""The `podman` back end, as root or rootless."""

from __future__ import annotations

import os

from tinny.backends.container import ContainerBox, usual_limit_words
from tinny.guest.restraints import MAX_TASKS
from tinny.plan.spec import BoxSpec


def start(spec: BoxSpec) -> PodmanBox:
    return PodmanBox(spec)


class PodmanBox(ContainerBox):
    root_is_likely = True

    def own_words(self, *, as_root: bool) -> list[str]:
        return [
            *("--pid=private", "--uts=private", "--no-hosts", "--read-only-tmpfs=false", "--image-volume=ignore"),
            *("--systemd=false", "--stop-timeout=0", f"--pids-limit={-1 if os.getuid() else MAX_TASKS}"),
        ]

    def limit_words(self, cpus: float | None, memory: int | None) -> list[str] | None:
        import json

        host = json.loads(self.engine.call("info", "--format=json"))["host"]
        needed = {name for name, limit in (("cpu", cpus), ("memory", memory)) if limit}
        delegated = (host["cgroupVersion"], host["cgroupManager"]) == ("v2", "systemd")
        if (host["security"]["rootless"] and not delegated) or not needed <= set(host["cgroupControllers"] or ()):
            return None
        return usual_limit_words(cpus, memory)
