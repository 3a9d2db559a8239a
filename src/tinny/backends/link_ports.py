"""Listening sockets on the host that stand for ports of a linked box. They are files that only the user can reach."""

from __future__ import annotations

import os
import shutil
import socket

from tinny.base.address import Address
from tinny.base.files import list_folder, make_folder, remove_file
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.guest.link_frames import FIRST_ACCEPTED
from tinny.guest.link_loop import Loop
from tinny.guest.link_stream import Stream, refuse

MAX_CONNECTIONS = 1100  # a few more than the gate takes, since its refusal gives the reason


class Ports:
    def __init__(self) -> None:
        top = make_folder(state_path("links-1"))
        self._folder = f"{top}/{os.urandom(8).hex()}"
        self._lock = Lock(f"{self._folder}.lock")
        self._lock.acquire()
        os.mkdir(self._folder, 0o700)
        self._paths: dict[bytes, str] = {}
        self._last = FIRST_ACCEPTED
        for name in list_folder(top):  # of keepers that were killed
            if "." not in name and (lock := Lock(f"{top}/{name}.lock")).acquire(wait=False):
                _remove(f"{top}/{name}", lock)

    def listen(self, port: int) -> socket.socket:
        path, listener = f"{self._folder}/{os.urandom(4).hex()}", socket.socket(socket.AF_UNIX)
        with Address(path) as address:
            listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        self._paths[b"%d" % port] = path
        return listener

    def connect(self, loop: Loop, number: int, port: bytes) -> None:
        """The box says that something has called one of its ports."""
        if number <= self._last or port not in self._paths:
            raise ConnectionError("a channel that the box may not open")
        self._last = number
        if len(loop.channels) >= MAX_CONNECTIONS:
            return refuse(loop, number)
        try:
            with socket.socket(socket.AF_UNIX) as caller, Address(self._paths[port]) as address:
                caller.setblocking(False)
                caller.connect(address)
                Stream(loop, number, caller.detach())
        except OSError:
            refuse(loop, number)

    def close(self) -> None:
        _remove(self._folder, self._lock)


def _remove(folder: str, lock: Lock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    remove_file(lock.path)
    lock.release()
