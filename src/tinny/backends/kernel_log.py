"""Keep the log of a box's own kernel."""

import contextlib

from tinny.base.files import write_atomic
from tinny.base.paths import state_path
from tinny.base.problem import Problem
from tinny.plan.spec import BoxSpec

MAX_LOG = 1 << 20


def save_kernel_log(spec: BoxSpec, log: bytes | None) -> None:
    if log:
        with contextlib.suppress(OSError, Problem):
            path = state_path("diagnostics", f"{spec.workspace or '_run'}.dmesg.log")
            write_atomic(path, log[-MAX_LOG:], durable=False)
