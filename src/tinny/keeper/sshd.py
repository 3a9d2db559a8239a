"""One SSH connection to a shared box: an sshd of its own, and the bytes between that and the user's ssh."""

from __future__ import annotations

import contextlib
import os
import select
import socket
import time
from collections.abc import Callable

from tinny.base.files import read_text
from tinny.base.paths import package_path
from tinny.base.problem import Problem
from tinny.base.text import printable
from tinny.guest.session import NOT_FOUND
from tinny.host.ssh_keys import AUTHORIZED, HOST, key_file
from tinny.keeper.session import Session
from tinny.keeper.streams import CHUNK, Inflow, Outflow, pump
from tinny.plan.spec import BoxSpec

_GREETING_SECONDS = 60
_MAX_COMPLAINT = 1000


def serve_ssh(session: Session, spec: BoxSpec, hand_over: Callable[[int], None], sync_git: Callable[[], None]) -> None:
    """Return when either side hangs up. The bytes pass through here, so that a box cannot prolong its hold."""
    name = str(spec.workspace)
    host_key, authorized = (read_text(key_file(name, kind)) for kind in (HOST, AUTHORIZED))
    if not (host_key and authorized):
        raise Problem("no_ssh_alias", f"{name} has no SSH keys", fix=f"set `sshd: true`, and run `tinny open {name}`")
    script = str(read_text(package_path("config", "data", "sshd.sh")))
    argv = ["/bin/sh", "-c", script, "sshd", f"/tmp/.tinny-ssh-{os.urandom(8).hex()}", authorized]
    session.env = session.env | {"TINNY_HOST_KEY": host_key}  # every user of the host can read arguments
    said = bytearray()

    def hear(data: bytes) -> None:
        said.extend(data[: _MAX_COMPLAINT - len(said)])
        sync_git()

    with contextlib.ExitStack() as endings:
        ours, theirs = map(endings.enter_context, socket.socketpair())
        stdin, out, err = session.start_piped(argv)
        errors = Outflow(err, hear)
        inward, outward = Inflow(ours.fileno(), stdin), _Replies(out, os.dup(ours.fileno()), errors)
        for flow in (inward, outward, errors):
            endings.callback(flow.close)
        endings.callback(os.close, out)
        if not (greeting := _greeting(out, errors)):
            status = session.next_event()
            errors.finish()
            raise _failure(spec, status, said.decode(errors="replace").strip())
        outward.pending = memoryview(greeting)
        hand_over(theirs.fileno())
        theirs.close()
        hang_up = {endings.enter_context(ours.dup()).fileno(): 0}  # seen even while the box reads nothing
        while inward.sink is not None and outward.sink is not None and not pump((inward, outward, errors), hang_up):
            pass


class _Replies(Inflow):
    """They wait for what sshd has logged before them, so that ssh returns only once a command's commits are back."""

    def __init__(self, source: int, sink: int, log: Outflow) -> None:
        super().__init__(source, sink)
        self._log = log

    def step(self) -> None:
        if not self.pending and self.source is not None:
            self.pending = memoryview(os.read(self.source, CHUNK))
            self._log.step()
        super().step()


def _greeting(out: int, errors: Outflow) -> bytes:
    deadline = time.monotonic() + _GREETING_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        if pump([errors], {out: select.POLLIN}, left):
            return os.read(out, CHUNK)
    raise Problem("sshd_failed", "the box's sshd does not answer", fix="stop the box with `tinny stop`, and try again")


def _failure(spec: BoxSpec, status: int | None, said: str) -> Problem:
    if status == NOT_FOUND and not said:
        fix = "add openssh-server to its profile's packages" if spec.image else "install the openssh-server package"
        return Problem("program_missing", f"there is no sshd in the box of {spec.workspace}", fix=fix)
    message = f"the box's sshd ended with status {status}: {printable(said)}"
    return Problem("sshd_failed", message, fix=f"run `tinny stop {spec.workspace}`, and try again")
