"""Enforce --cpus and --memory with control groups, or refuse."""

from __future__ import annotations

import os
import time

from tinny.base.files import list_folder, read_text
from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.host.programs import find_program

_ROOT = "/sys/fs/cgroup"
_PERIOD_MICROSECONDS = 100_000
_ABANDONED_SECONDS = 600
_BUS_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_SWAP_FILES = ("memory.swap.max", "memory.memsw.limit_in_bytes")  # absent where swap is not accounted


class Limits:
    """Groups of our own where we may make them, and otherwise a scope of the user's systemd."""

    def __init__(self, cpus: float | None, memory: int | None) -> None:
        self._unified = os.path.exists(f"{_ROOT}/cgroup.controllers")
        self._settings = _settings(cpus, memory, unified=self._unified)
        self._folders: set[str] = set()
        self.prefix: list[str] = []
        self.env: dict[str, str] = {}
        if self._unified and os.path.isdir("/run/systemd/system") and (systemd_run := find_program("systemd-run")):
            self.prefix = [systemd_run, "--scope", "--quiet", "--collect", *(["--user"] if os.getuid() else [])]
            self.prefix += [f"--property=CPUQuota={cpus * 100:.0f}%"] if cpus else []
            self.prefix += [f"--property=MemoryMax={memory}", "--property=MemorySwapMax=0"] if memory else []
            self.env = {name: os.environ[name] for name in _BUS_VARIABLES if name in os.environ}
            # The box can read the variables that its first process was started with.
            self.prefix += ["--", "/usr/bin/env", "-i"]

    def confine(self, pid: int) -> None:
        """Put the box's first process under the limits, before it has started any other."""
        try:
            if self.prefix:
                self._check_scope(pid)
            else:
                self._make_groups(pid)
        except OSError as error:
            raise Problem(
                "limit_unenforceable",
                f"--cpus and --memory cannot be enforced here, so nothing was run: {error}",
                fix="leave them out, or run in a systemd session that has the cpu and memory controllers delegated",
            ) from None

    def _check_scope(self, pid: int) -> None:
        """systemd accepts a limit whose controller it was not given, and then ignores it."""
        for controller, settings in self._settings.items():
            name = next(iter(settings))
            if (read_text(f"{self._group_of(pid, controller)}/{name}") or "max").startswith("max"):
                raise OSError(f"systemd has not delegated the {controller} controller")

    def _make_groups(self, pid: int) -> None:
        name = f"tinny-{os.urandom(6).hex()}"
        for controller, settings in self._settings.items():
            parent = self._group_of(os.getpid(), controller)
            if self._unified:  # a group that holds processes cannot hand controllers down
                above = [parent, *parents(parent)]
                parent = next((group for group in above if self._hands_down(group)), _ROOT)
            _remove_abandoned(parent)
            os.makedirs(folder := f"{parent}/{name}", exist_ok=True)
            self._folders.add(folder)
            for setting, value in settings.items():
                if setting not in _SWAP_FILES or os.path.exists(f"{folder}/{setting}"):
                    _put(f"{folder}/{setting}", value)
        for folder in self._folders:
            _put(f"{folder}/cgroup.procs", pid)

    def _hands_down(self, group: str) -> bool:
        return set(self._settings) <= set((read_text(f"{group}/cgroup.subtree_control") or "").split())

    def _group_of(self, pid: int, controller: str) -> str:
        for line in (read_text(f"/proc/{pid}/cgroup") or "").splitlines():
            _, controllers, path = line.split(":", 2)
            if self._unified and not controllers:
                return os.path.normpath(_ROOT + path)
            if controller in controllers.split(","):
                mount = f"{_ROOT}/{controller}"
                return mount + path if os.path.isdir(mount + path) else mount  # a container sees its own as the top
        raise OSError(f"the kernel has no {controller} controller")

    def remove(self) -> None:
        for folder in self._folders:
            _remove(folder)


def _settings(cpus: float | None, memory: int | None, *, unified: bool) -> dict[str, dict[str, object]]:
    settings: dict[str, dict[str, object]] = {}
    if cpus:
        quota, period = round(cpus * _PERIOD_MICROSECONDS), _PERIOD_MICROSECONDS
        settings["cpu"] = (
            {"cpu.max": f"{quota} {period}"} if unified else {"cpu.cfs_period_us": period, "cpu.cfs_quota_us": quota}
        )
    if memory:
        settings["memory"] = (
            {"memory.max": memory, "memory.swap.max": 0}
            if unified
            else {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory}
        )
    return settings


def _put(path: str, value: object) -> None:
    with open(path, "r+") as file:
        file.write(str(value))


def _remove_abandoned(parent: str) -> None:
    """A killed keeper leaves its group behind, empty. The kernel refuses to remove one that is in use."""
    for name in list_folder(parent):
        if name.startswith("tinny-"):
            _remove(f"{parent}/{name}", older_than=_ABANDONED_SECONDS)


def _remove(folder: str, older_than: float = 0) -> None:
    try:
        if not older_than or time.time() - os.stat(folder).st_mtime > older_than:
            os.rmdir(folder)
    except OSError:
        pass
