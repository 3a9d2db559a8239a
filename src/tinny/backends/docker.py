"""The `docker` back end, with a root or a rootless engine."""

from __future__ import annotations

import os

from tinny.backends.container import ContainerBox, usual_limit_words
from tinny.backends.seccomp import REFUSED
from tinny.guest.restraints import MAX_TASKS
from tinny.plan.spec import BoxSpec


def start(spec: BoxSpec) -> DockerBox:
    return DockerBox(spec)


class DockerBox(ContainerBox):
    root_is_likely = False

    def own_words(self, *, as_root: bool) -> list[str]:
        # An older Docker takes ::1 away, where many a dev server listens.
        words = ["--sysctl=net.ipv6.conf.lo.disable_ipv6=0"] if os.path.isdir("/proc/sys/net/ipv6") else []
        words.append(f"--pids-limit={MAX_TASKS}")
        if not as_root:
            return words
        # Docker's own filter lets the guest leave root behind only with SYS_ADMIN, which no image should get.
        # This one holds until the guest has done so, and has put tinny's whole filter on top.
        names = ", ".join(f'"{name}"' for name in REFUSED if name != "mount")
        rules = (
            f'{{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{{"names": [{names}], "action": "SCMP_ACT_ERRNO"}}]}}'
        )
        return [*words, f"--security-opt=seccomp={self.stage.write('/seccomp.json', rules.encode())}"]

    def limit_words(self, cpus: float | None, memory: int | None) -> list[str] | None:
        question = "{{.CgroupDriver}} {{.CPUCfsQuota}} {{.MemoryLimit}} {{.NCPU}}"
        driver, has_cpus, has_memory, processors = self.engine.call("info", f"--format={question}").split()
        if driver == "none" or (cpus and has_cpus != "true") or (memory and has_memory != "true"):
            return None
        return usual_limit_words(cpus and min(cpus, int(processors)), memory)  # it refuses more than it has
