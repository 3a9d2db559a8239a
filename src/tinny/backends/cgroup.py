"""Enforce --cpus and --memory with control groups, or refuse."""

from __future__ import annotations

import os
import time

from tinny.base.cache import cached
from tinny.base.files import list_folder, read_text
from tinny.base.paths import parents
from tinny.base.problem import Problem
from tinny.host.programs import find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.base.cache import Watch

_ROOT = "/sys/fs/cgroup"
_PERIOD_MICROSECONDS = 100_000
_ABANDONED_SECONDS = 600
_BUS_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_SWAP_FILES = ("memory.swap.max", "memory.memsw.limit_in_bytes")  # absent where swap is not accounted
_LOG_IN = "log in as this user, not by su or sudo, on a machine with systemd, cgroup v2 and dbus-user-session"
_DELEGATE = "run `sudo systemctl edit user@.service`, add `Delegate=cpu memory pids` under `[Service]`, and reboot"


class Limits:
    """Groups of our own where we may make them, and otherwise a scope of the user's systemd."""

    def __init__(self, cpus: float | None, memory: int | None) -> None:
        self._unified = os.path.exists(f"{_ROOT}/cgroup.controllers")
        self._settings = _settings(cpus, memory, unified=self._unified)
        self._folders: set[str] = set()
        self.prefix: list[str] = []
        self.env: dict[str, str] = {}
        if self._unified and os.path.isdir("/run/systemd/system") and (systemd_run := find_program("systemd-run")):
            self.prefix = scope_words(systemd_run, cpus, memory)
            self.env = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"}  # cron and su set none
            self.env |= {name: os.environ[name] for name in _BUS_VARIABLES if name in os.environ}

    def confine(self, pid: int) -> None:
        """Put the box's first process under the limits, before it has started any other."""
        try:
            if self.prefix:
                self._check_scope(pid)
            else:
                self._make_groups(pid)
        except OSError as error:
            raise unenforceable(str(error)) from None

    def _check_scope(self, pid: int) -> None:
        """systemd accepts a limit whose controller it was not given, and then ignores it."""
        for controller, settings in self._settings.items():
            name = next(iter(settings))
            if (read_text(f"{self._group_of(pid, controller)}/{name}") or "max").startswith("max"):
                raise unenforceable(f"systemd has not delegated the {controller} controller", _DELEGATE)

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


def scope_words(systemd_run: str, cpus: float | None, memory: int | None) -> list[str]:
    """What goes before a command to run it in a scope with these limits."""

    def can_expand(watch: Watch) -> bool:
        import subprocess

        return b"--expand-environment" in subprocess.run([watch(systemd_run), "-h"], capture_output=True, env={}).stdout

    return [
        *(systemd_run, "--scope", "--collect", "--description=tinny box"),  # --quiet would hide why it fails
        *(["--user"] if os.getuid() else []),
        # From systemd 258 a `$` in a path would stand for a variable. Before 254 there is no such option.
        *(["--expand-environment=no"] if cached("systemd-run", systemd_run, can_expand) else []),
        "--property=Delegate=yes",  # or systemd ends the whole box when one program in it runs out of memory
        *([f"--property=CPUQuota={cpus * 100:.0f}%"] if cpus else []),
        *([f"--property=MemoryMax={memory}", "--property=MemorySwapMax=0"] if memory else []),
        *("--", "/usr/bin/env", "-i"),  # the box can read the variables that its first process was started with
    ]


def unenforceable(reason: str, remedy: str = _LOG_IN) -> Problem:
    message = f"--cpus and --memory cannot be enforced here, so nothing was run: {reason}"
    return Problem("limit_unenforceable", message, fix=f"leave them out, or {remedy}")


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
