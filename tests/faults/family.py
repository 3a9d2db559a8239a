"""All that descends from this process, detached or not. Nothing else is ever signalled."""

import contextlib
import ctypes
import os
import signal
from pathlib import Path
from typing import NamedTuple

from support.machine import TINNY

_PR_SET_CHILD_SUBREAPER = 36
_BY_COMMAND_LINE = {
    b"tinny.keeper.shared": "shared keeper",
    b"tinny.dock.resident_main": "resident",
    b"git_serve": "sync helper",
    b"\0rpc\0": "agent",
}


class Process(NamedTuple):
    pid: int
    kind: str
    command: str


def adopt_orphans():
    """They are not reaped, so what they wrote still counts."""
    assert ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def living():
    found, ahead = [], [(pid, False) for pid in _children(os.getpid())]
    for pid, in_box in ahead:
        if line := _read(f"/proc/{pid}/cmdline"):  # a zombie has none
            found.append(Process(pid, kind := _kind(line, in_box), os.fsdecode(line).replace("\0", " ")[:200]))
            in_box = in_box or kind == "bwrap"
        ahead += [(child, in_box) for child in _children(pid)]
    return found


class Writes:
    """How many they make from now on. Unlike time, it tells how far a job is on a busy machine too."""

    def __init__(self):
        self._count, self._last = 0, self._total()

    def count(self):
        before, self._last = self._last, self._total()
        self._count += max(self._last - before, 0)  # a box that ends takes its share of the total along
        return self._count

    def _total(self):
        pids = _children(os.getpid())
        for pid in pids:
            pids += _children(pid)
        return sum(int(fields[7]) for pid in pids if (fields := _read(f"/proc/{pid}/io").split()))


def send(pid, number):
    """Whether it was still there."""
    with contextlib.suppress(ProcessLookupError):
        handle = os.pidfd_open(pid)
        try:
            if _is_ours(pid) and _read(f"/proc/{pid}/cmdline"):
                signal.pidfd_send_signal(handle, number)
                return True
        finally:
            os.close(handle)
    return False


def end_all():
    while left := living():
        for process in left:
            send(process.pid, signal.SIGKILL)


def _is_ours(pid):
    while pid > 1 and (facts := _read(f"/proc/{pid}/stat")):
        if (pid := int(facts.rpartition(b")")[2].split()[1])) == os.getpid():
            return True
    return False


def _kind(line, in_box):
    words = line.split(b"\0")
    program = Path(os.fsdecode(words[0])).name
    if program in ("bwrap", "docker", "podman"):
        return "bwrap" if program == "bwrap" else "engine"
    if kind := next((kind for mark, kind in _BY_COMMAND_LINE.items() if mark in line), None):
        return kind
    if program == "git":
        return "git in the box" if in_box else "git on the host"
    if in_box:
        return "guest" if b"tinny.guest" in line else "command"
    if os.fsencode(TINNY) in words[:2]:
        return "joiner" if b"-w" in words else "keeper" if words[2] == b"run" else "cli"
    return "user's shell" if program == "sh" else "other child"


def _children(pid):
    try:
        tasks = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(child) for task in tasks for child in _read(f"/proc/{pid}/task/{task}/children").split()]


def _read(path):
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
