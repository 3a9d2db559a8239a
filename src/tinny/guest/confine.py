"""The first thing to run in a container: give up what the engine left, then become another module of the guest.

confine UID GID MODULE [ARGUMENT...]
"""

import ctypes
import os
import sys

from tinny.guest.restraints import limit_tasks, shut_out_host_sockets

OWNERS_FILE = "/run/tinny/owner"  # only the host's user can read it
FILTERS = "/run/tinny/filters"  # one for each kind of processor
WRONG_USER = "tinny: this container's user is not the host's"

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_SEALED = 1 | 2 | 4 | 8 | 32 | 4096  # MS_RDONLY, NOSUID, NODEV, NOEXEC, REMOUNT, BIND
_SET_SECCOMP, _CAPBSET_DROP, _SET_NO_NEW_PRIVS = 22, 24, 38
_CAPABILITY_VERSION, _MODE_FILTER = 0x20080522, 2


def main() -> None:
    uid, gid, module = sys.argv[1:4]
    del sys.argv[1:4]
    if not os.access(OWNERS_FILE, os.R_OK):
        sys.exit(WRONG_USER)
    libc = ctypes.CDLL(None, use_errno=True)
    try:
        if os.getuid() == 0:
            _stop_being_root(libc, uid, gid)
        _filter_calls(libc)
        shut_out_host_sockets()
    except OSError as error:
        sys.exit(f"tinny: the container cannot be confined: {error}")
    for name in [name for name, value in os.environ.items() if name.lower().endswith("_proxy") and not value]:
        del os.environ[name]  # set only to keep the engine's own out
    __import__(f"tinny.guest.{module}", fromlist=["main"]).main()


def _stop_being_root(libc: ctypes.CDLL, uid: str, gid: str) -> None:
    """The container's root owns the host user's files. A user namespace gives it another number and no powers."""
    _must("unshare", libc.unshare(_CLONE_NEWUSER))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} 0 1"), ("gid_map", f"{gid} 0 1")):
        if name != "setgroups" or os.path.exists("/proc/self/setgroups"):  # gVisor has none
            with open(f"/proc/self/{name}", "wb", buffering=0) as file:
                file.write(f"{text}\n".encode())
    limit_tasks()  # a rootless engine may have no control group that would
    # Root may change modes in /proc for the whole machine. AppArmor forbids this mount, but also that change.
    if libc.unshare(_CLONE_NEWNS) == 0:
        libc.mount(None, b"/proc", None, ctypes.c_ulong(_SEALED), None)
    capability = 0
    while _prctl(libc, _CAPBSET_DROP, capability) == 0:
        capability += 1
    _must("capset", libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), bytes(24)))


def _filter_calls(libc: ctypes.CDLL) -> None:
    with open(f"{FILTERS}/{os.uname().machine}", "rb") as file:
        rules = file.read()

    class Program(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("rules", ctypes.c_char_p))

    program = Program(len(rules) // 8, rules)
    _must("no_new_privs", _prctl(libc, _SET_NO_NEW_PRIVS, 1))
    _must("seccomp", _prctl(libc, _SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program)))


def _prctl(libc: ctypes.CDLL, option: int, first: int, second: int = 0) -> int:
    return int(libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _must(call: str, result: int) -> None:
    if result:
        raise OSError(f"{call}: {os.strerror(ctypes.get_errno())}")
