"""Process 1 of a pod's first container: it holds the link while connections come and go.

tether FOLDER GRACE

The pod ends with it: when the keeper or the cluster says so, or when no keeper has been heard for GRACE seconds.
The box is another container, which sees neither this process nor FOLDER. The keeper opens a channel with one of these.

box                        the standard input and output of the box's process 1
run MODULE [ARGUMENT...]   those of a new process here, which runs a module of the guest
release                    let the box's container start
"""

from __future__ import annotations

import _socket
import os
import select
import sys
import time

from tinny.guest.link_stream import Stream, refuse
from tinny.guest.signals import signal
from tinny.guest.tether_join import DOOR, RELEASED, box_address, run_module
from tinny.guest.tether_loop import Dropped, Ended, TetherLoop
from tinny.guest.wire import Wire, close_all, split_fields, wire_pair

_LEAVING_SECONDS = 0.5


def main() -> None:
    tether = _Tether(sys.argv[1], float(sys.argv[2]))
    while True:
        try:
            tether.loop.step()
        except Dropped:
            tether.hang_up()
        except Ended:
            os._exit(0)
        except OSError as error:
            tether.loop.leave(_LEAVING_SECONDS)
            sys.exit(f"tinny: {error}")


class _Tether:
    def __init__(self, folder: str, grace: float) -> None:
        self._folder, self._grace = folder, grace
        self.loop = TetherLoop(grace, self._open)
        self._connection: list[int] = []
        self._near_end, self._far_end = wire_pair()
        self._box_door, self._door = _listen(box_address(folder)), _listen(f"{folder}/{DOOR}")
        self.loop.watch(self._box_door.fileno(), select.POLLIN, self._admit_box)
        self.loop.watch(self._door.fileno(), select.POLLIN, self._admit_keeper)
        self._signalled, signalling = os.pipe()
        os.set_blocking(signalling, False)
        signal.set_wakeup_fd(signalling)
        signal.signal(signal.SIGTERM, lambda *_: None)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps for us
        self.loop.watch(self._signalled, select.POLLIN, self._on_signal)
        self._check_on_keeper()

    def hang_up(self) -> None:
        self.loop.detach()
        close_all(self._connection)
        self._connection = []

    def _on_signal(self, _: int) -> None:
        self.loop.unwatch(self._signalled)
        raise ConnectionError("the cluster has ended the pod")

    def _check_on_keeper(self) -> None:
        if (left := self.loop.heard + self._grace - time.monotonic()) <= 0:
            raise ConnectionError(f"no keeper has been heard for {self._grace:g} s")
        self.loop.after(left, self._check_on_keeper)

    def _admit_keeper(self, _: int) -> None:
        """The newest connection wins, since the one before may be dead without a sign."""
        caller = _accept(self._door)
        try:
            source, sink = caller.receive()[1]
        except OSError:
            return caller.close()
        self.hang_up()
        self._connection = [source, sink, caller.socket.detach()]
        self.loop.attach(source, sink)

    def _admit_box(self, _: int) -> None:
        """Only once, so before any command has run there."""
        caller = _accept(self._box_door)
        self.loop.unwatch(self._box_door.fileno())
        self._box_door.close()
        caller.send("ok", descriptors=[self._far_end])
        close_all([self._far_end, caller.socket.detach()])

    def _open(self, number: int, body: bytes) -> None:
        verb, *arguments = map(os.fsdecode, split_fields(body))
        if verb == "box":
            Stream(self.loop, number, self._near_end.socket.detach())
        elif verb == "run":
            self._run(number, arguments)
        else:
            open(f"{self._folder}/{RELEASED}", "wb").close()
            refuse(self.loop, number)

    def _run(self, number: int, arguments: list[str]) -> None:
        ours, theirs = wire_pair()
        try:
            if os.fork() == 0:
                _become(theirs, arguments)
        except OSError:  # the box has used up the pod's processes, and the channel just ends
            pass
        os.close(theirs)
        Stream(self.loop, number, ours.socket.detach())


def _become(stream: int, arguments: list[str]) -> None:
    try:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        run_module(stream, arguments)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(0)


def _listen(address: str) -> _socket.socket:
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(address)
    listener.listen(8)
    return listener


def _accept(listener: _socket.socket) -> Wire:
    return Wire(listener._accept()[0])  # type: ignore[attr-defined]
