"""The system-call filter of a Linux box, as classic BPF. Numbers are from the kernel's unistd headers."""

from __future__ import annotations

import errno
import sys

from tinny.base.problem import Problem

ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column below, AUDIT_ARCH

_CALLS = {
    "acct": (163, 89), "add_key": (248, 217), "bpf": (321, 280), "chmod": (90, None), "clone": (56, 220),
    "clone3": (435, 435), "creat": (85, None), "delete_module": (176, 106), "fchmod": (91, 52),
    "fchmodat": (268, 53), "fchmodat2": (452, 452), "finit_module": (313, 273), "fsopen": (430, 430),
    "init_module": (175, 105), "io_uring_setup": (425, 425), "ioctl": (16, 29), "kexec_file_load": (320, 294),
    "kexec_load": (246, 104), "keyctl": (250, 219), "mknod": (133, None), "mknodat": (259, 33), "mount": (165, 40),
    "open": (2, None), "open_by_handle_at": (304, 265), "openat": (257, 56), "openat2": (437, 437),
    "perf_event_open": (298, 241), "pivot_root": (155, 41), "reboot": (169, 142), "request_key": (249, 218),
    "setgroups": (116, 159),
    "setns": (308, 268), "socket": (41, 198), "swapon": (167, 224), "syslog": (103, 116), "unshare": (272, 97),
    "userfaultfd": (323, 282),
}  # fmt: skip

# Parts of the kernel that no namespace divides (keyrings, its log), or that development does not need.
REFUSED = (
    "acct", "add_key", "bpf", "delete_module", "finit_module", "fsopen", "init_module", "kexec_file_load",
    "kexec_load", "keyctl", "mount", "open_by_handle_at", "perf_event_open", "pivot_root", "reboot", "request_key",
    "setns", "swapon", "syslog", "userfaultfd",
)  # fmt: skip
# A filter cannot see their arguments. Told that the kernel lacks them, programs use the older calls.
_ABSENT = ("clone3", "io_uring_setup")

_CLONE_NEWUSER, _S_ISUID, _X32_CALLS = 0x10000000, 0o4000, 0x40000000
_TIOCSTI, _TIOCLINUX, _AF_VSOCK = 0x5412, 0x541C, 40
_LOAD, _EQUAL, _ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _FAIL, _KILL = 0x7FFF0000, 0x50000, 0x80000000

# call, argument, test, values
_BY_ARGUMENT: tuple[tuple[str, int, int, tuple[int, ...]], ...] = (
    ("ioctl", 1, _EQUAL, (_TIOCSTI, _TIOCLINUX)),  # they push input into a terminal
    ("socket", 0, _EQUAL, (_AF_VSOCK,)),  # it passes by the network namespace
    ("clone", 0, _ANY_BIT, (_CLONE_NEWUSER,)),  # a new user namespace brings capabilities
    ("unshare", 0, _ANY_BIT, (_CLONE_NEWUSER,)),
)
_MODE_ARGUMENTS = {"chmod": 1, "fchmod": 1, "fchmodat": 2, "fchmodat2": 2, "creat": 1, "mknod": 1, "mknodat": 2}
_CREATE_FLAGS = 0o100 | 0o20000000  # O_CREAT, __O_TMPFILE: without one, the mode argument is left-over noise


def seccomp_filter(machine: str, *, for_root: bool) -> bytes:
    """With `for_root`, the box's files belong to root on the host, so none may be made set-user-ID."""
    if machine not in ARCHITECTURES:
        fix = f"run tinny on {' or '.join(ARCHITECTURES)}"
        raise Problem("platform_unsupported", f"tinny has no system-call filter for {machine}", fix=fix)
    column, architecture = ARCHITECTURES[machine]
    allow, refuse, absent = (_step(_RETURN, verdict) for verdict in (_ALLOW, _FAIL | errno.EPERM, _FAIL | errno.ENOSYS))

    def argument(index: int) -> bytes:
        return _step(_LOAD, 16 + 8 * index)  # the low half, which is all that the kernel reads of these

    def refuse_if(index: int, test: int, values: tuple[int, ...]) -> list[bytes]:
        tests = [_step(test, value, len(values) - at) for at, value in enumerate(values)]
        return [argument(index), *tests, allow, refuse]

    rules = {name: [refuse] for name in REFUSED} | {name: [absent] for name in _ABSENT}
    rules |= {name: refuse_if(index, test, values) for name, index, test, values in _BY_ARGUMENT}
    if for_root:
        rules |= {name: refuse_if(index, _ANY_BIT, (_S_ISUID,)) for name, index in _MODE_ARGUMENTS.items()}
        rules["openat2"] = [absent]
        for name, flags in (("open", 1), ("openat", 2)):
            creates = [argument(flags), _step(_ANY_BIT, _CREATE_FLAGS, 1), allow]
            rules[name] = creates + refuse_if(flags + 1, _ANY_BIT, (_S_ISUID,))

    program = [_step(_LOAD, 4), _step(_EQUAL, architecture, 1), _step(_RETURN, _KILL)]
    program += [_step(_LOAD, 0), _step(_ANY_BIT, _X32_CALLS, 0, 1), absent]
    for name, steps in rules.items():
        if (number := _CALLS[name][column]) is not None:
            program += [_step(_EQUAL, number, 0, len(steps)), *steps]
    return b"".join([*program, allow])


def pretend_to_set_groups(machine: str) -> bytes:
    """To go before a filter. In a user namespace `setgroups` can only fail, and this makes it do nothing instead."""
    number = _CALLS["setgroups"][ARCHITECTURES[machine][0]]
    assert number
    return _step(_LOAD, 0) + _step(_EQUAL, number, 0, 1) + _step(_RETURN, _FAIL)


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return code.to_bytes(2, sys.byteorder) + bytes((skip_if_true, skip_if_false)) + value.to_bytes(4, sys.byteorder)
