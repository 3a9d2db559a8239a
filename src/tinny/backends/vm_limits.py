"""What a VM cannot be asked for, and how many processors it gets unasked. For QEMU's and Apple's alike."""

import os

from tinny.base.problem import BAD_INPUT, Problem
from tinny.plan.spec import BoxSpec

MIB = 1 << 20


def refuse_runtime(spec: BoxSpec) -> None:
    if spec.runtime:
        message = f"the {spec.backend} back end has no other runtimes"
        raise Problem("backend_unable", message, fix="leave out --runtime", status=BAD_INPUT)


def refuse_unenforceable(cpus: float | None, memory: int | None, least_mib: int) -> None:
    if (cpus and cpus % 1) or (memory and memory < least_mib * MIB):
        fix = f"give whole processors, and at least {least_mib}m of memory"
        raise Problem("limit_unenforceable", "this limit cannot be enforced by a VM, so nothing was run", fix=fix)


def usual_processors() -> int:
    return max(2, (os.cpu_count() or 0) - 2)
