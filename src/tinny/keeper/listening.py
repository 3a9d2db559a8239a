"""What a detached process needs to take calls for days: a socket, a thread for each call, and a small heap."""

from __future__ import annotations

import _socket
import threading
import time

from tinny.base.address import Address
from tinny.base.files import remove_file
from tinny.guest.wire import Wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_M_ARENA_MAX = -8


def listen_at(path: str) -> _socket.socket:
    """The caller holds the lock that goes with `path`, so a socket there is a killed process's."""
    listener = _socket.socket(_socket.AF_UNIX)
    remove_file(path)
    with Address(path) as address:
        listener.bind(address)
    listener.listen(_socket.SOMAXCONN)
    return listener


def serve_calls(listener: _socket.socket, answer: Callable[[Wire], None]) -> None:
    while True:
        try:
            in_background(answer, Wire(listener._accept()[0]))  # type: ignore[attr-defined]
        except (OSError, RuntimeError):
            time.sleep(0.1)  # out of descriptors or threads, until a call ends


def in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def one_heap() -> None:
    """The heaps of other threads cannot be trimmed."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def trim_memory() -> None:
    """The walk through a large project takes megabytes, which glibc would keep for as long as the box lives."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    from tinny.base import libc

    try:
        libc.call(name, *arguments)
    except OSError:
        pass  # another C library lacks it
