"""What a box's first process takes upon itself and all the others, beyond its namespaces and its filter."""

import os
import resource
import sys

MAX_TASKS = 8192  # processes and threads
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every processor
_MOVE_FILES, _REACH_SOCKETS = 1 << 13, 1 << 16  # LANDLOCK_ACCESS_FS_REFER and RESOLVE_UNIX
_BENEATH = 1


def limit_tasks() -> None:
    """Leave some to the user. In a user namespace the kernel counts only the box's own, and never root's."""
    users = resource.getrlimit(resource.RLIMIT_NPROC)[0]
    most = MAX_TASKS if users < 0 else min(MAX_TASKS, users // 2)
    resource.setrlimit(resource.RLIMIT_NPROC, (most, most))


def shut_out_host_sockets() -> None:
    """Also those that appear in a mount later, which no cover hides. Linux can do this from 7.1."""
    try:
        import _ctypes  # ctypes itself would slow every start
    except ImportError:
        return
    syscall = _ctypes.dlsym(_ctypes.dlopen(None), "syscall")  # type: ignore[arg-type]

    def call(*arguments: "int | bytes") -> int:
        return int(_ctypes.call_function(syscall, arguments))

    if (rules := call(_CREATE_RULESET, (_MOVE_FILES | _REACH_SOCKETS).to_bytes(8, sys.byteorder), 8, 0)) < 0:
        return
    root = os.open("/", os.O_RDONLY)
    # Any set of rules forbids moving a file to another folder, unless it says otherwise.
    everywhere = _MOVE_FILES.to_bytes(8, sys.byteorder) + root.to_bytes(4, sys.byteorder)
    if call(_ADD_RULE, rules, _BENEATH, everywhere, 0) or call(_RESTRICT_SELF, rules, 0):
        raise OSError("the kernel's Landlock refused its rules")
    os.close(root)
    os.close(rules)
