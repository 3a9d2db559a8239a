"""A running bwrap with the guest in it, from its launch to its end."""

from __future__ import annotations

import _thread
import os

from tinny.base.detaching import handing_over, spawn_in_own_session
from tinny.base.problem import Problem
from tinny.guest.signals import signal
from tinny.guest.wire import close_all, wire_pair

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

ANSWER_SECONDS = 60
KEEPER, FILTER, INFO = 3, 4, 5  # descriptors that bwrap is started with


def _linux(module: object, name: str) -> Callable[..., int]:
    """That function of the module's, or our own where this Python was built without it."""
    if not hasattr(module, name):
        from tinny.base import libc

        module = libc
    function: Callable[..., int] = getattr(module, name)
    return function


def info_file() -> int:
    """For --info-fd. A pipe would break if the keeper were killed, and bwrap would leave its child waiting for ever."""
    return _linux(os, "memfd_create")("info")


def first_process(info: int) -> int:
    """Its number on the host."""
    return int(os.pread(info, 4096, 0).partition(b'"child-pid":')[2].split()[0].rstrip(b","))


class Bwrap:
    def __init__(self, command: list[str], rules: bytes, env: dict[str, str]) -> None:
        """`rules` are the system-call filter."""
        self._alive, launched = _thread.allocate_lock(), _thread.allocate_lock()
        self._failure: Exception | None = None
        self._init: int | None = None
        self.wire, theirs = wire_pair()
        self.wire.socket.settimeout(ANSWER_SECONDS)
        (self._errors, errors), self._info, (rules_in, rules_out) = os.pipe(), info_file(), os.pipe()
        os.write(rules_out, rules)
        os.close(rules_out)
        launched.acquire()
        self._alive.acquire()
        handed = {2: errors, KEEPER: theirs, FILTER: rules_in, INFO: os.dup(self._info)}
        _thread.start_new_thread(self._be_parent, (command, env, handed, launched))
        launched.acquire()

    def _be_parent(
        self, command: list[str], env: dict[str, str], handed: dict[int, int], launched: _thread.LockType
    ) -> None:
        """--die-with-parent watches the starting thread, so this thread lives as long as bwrap."""
        copies, actions = handing_over(handed)
        try:
            try:
                if os.getuid() == 0:
                    from tinny.backends.devices import seal_devices

                    seal_devices()
                pid = spawn_in_own_session(command, env, actions)
            finally:
                close_all([*copies, *handed.values()])
                launched.release()
            _linux(os, "waitid")(os.P_PID, pid, os.WEXITED | os.WNOWAIT)  # so that the number stays ours
            os.killpg(pid, signal.SIGKILL)  # if bwrap was killed as it started, its child would wait for ever
            os.waitpid(pid, 0)
        except ChildProcessError:
            pass  # the program around `tinny.Box` reaps its children itself
        except (OSError, Problem) as error:
            self._failure = error
        finally:
            self._alive.release()

    def wait_ready(self, program: str) -> int:
        """The guest's number on the host. `program` is bwrap's path, for explaining a failure."""
        try:
            self.wire.receive()
        except OSError as error:
            from tinny.backends.bubblewrap_failure import explain_failure

            self.wire.close()
            with self._alive:
                os.set_blocking(self._errors, False)
                with open(self._errors, "rb", closefd=False) as errors:
                    output = (errors.read() or b"").decode(errors="replace").strip()
            if isinstance(self._failure, Problem):
                raise self._failure from None
            raise explain_failure(program, output or str(self._failure or error)) from None
        pid = first_process(self._info)
        self._init = _linux(os, "pidfd_open")(pid)
        return pid

    def stop(self) -> None:
        if self._init is not None:
            try:
                _linux(signal, "pidfd_send_signal")(self._init, signal.SIGKILL)
            except ProcessLookupError:
                pass
            os.close(self._init)
        self.wire.close()
        with self._alive:  # bwrap ends after process 1, and process 1 after all the others
            close_all([self._errors, self._info])
