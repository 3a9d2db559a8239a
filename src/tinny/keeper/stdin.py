"""Relay standard input to a box, and take from it only what the command asks for.

The box never gets the real descriptor: it could open it again for writing, and so change a host file or
feed commands to a shell that reads the same pipe. But a plain relay would swallow the rest of the input
of `while read name; do tinny run …; done`.
"""

from __future__ import annotations

import _socket
import fcntl
import os
import select
import stat
import sys
import termios

from tinny.guest.wire import RECEIPT_BYTES, close_all, input_pipe
from tinny.keeper.streams import CHUNK, Inflow

_PAGE = 4096
_F_SETPIPE_SZ = 1031


class StdinRelay(Inflow):
    def __init__(self) -> None:
        self.theirs, sink = input_pipe()
        super().__init__(0, sink)
        mode = os.fstat(0).st_mode
        self._seekable = stat.S_ISREG(mode)
        self._unproven = stat.S_ISFIFO(mode) and sys.platform == "linux"  # that the command reads at all
        self._lent = 0

    def waits_for(self) -> tuple[int, int] | None:
        return (self.sink, select.POLLOUT) if self._lent and self.sink is not None else super().waits_for()

    def step(self) -> None:
        if self._lent and self.sink is not None:  # the box has read the loan, so it does want its input
            os.read(0, self._lent)
            self._lent, self._unproven = 0, False
            fcntl.fcntl(self.sink, _F_SETPIPE_SZ, CHUNK)
        elif self._unproven and self.sink is not None and _bytes_in(0):
            self._lend(self.sink)
        else:
            super().step()

    def _lend(self, sink: int) -> None:
        """Copy the head of the pipe without taking it. A pipe of one page is writable again only when empty."""
        fcntl.fcntl(sink, _F_SETPIPE_SZ, _PAGE)
        self._lent = _copy_head(sink)
        self._unproven = bool(self._lent)

    def finish(self) -> None:
        unread = _bytes_in(self.theirs)
        if self._lent > unread:
            os.read(0, self._lent - unread)
        elif self._seekable:
            os.lseek(0, max(0, os.lseek(0, 0, os.SEEK_CUR) - unread - len(self.pending)), os.SEEK_SET)
        os.close(self.theirs)


class LinkedStdin(Inflow):
    """A link takes all that it is given, and sends back receipts for what the command has read."""

    def __init__(self) -> None:
        self._ours, theirs = _socket.socketpair()
        self._ours.setblocking(False)
        self.theirs = theirs.detach()
        super().__init__(0, os.dup(self._ours.fileno()))
        mode = os.fstat(0).st_mode
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._unproven = stat.S_ISFIFO(mode) and sys.platform == "linux"
        self._lent = 0

    def waits_for(self) -> tuple[int, int] | None:
        return (self._ours.fileno(), select.POLLIN) if self._lent else super().waits_for()

    def step(self) -> None:
        if self._lent:
            read = self._receipt(self._lent)
            os.read(0, read)
            if read < self._lent:  # the command has ended
                self.close()
            self._lent, self._unproven = 0, False
        elif self._unproven and _bytes_in(0):
            copy = os.pipe()
            self._lent = _copy_head(copy[1])
            self._ours.send(os.read(copy[0], self._lent))
            close_all(copy)
            self._unproven = bool(self._lent)
        else:
            super().step()

    def _receipt(self, most: int) -> int:
        try:
            return min(most, int.from_bytes(self._ours.recv(2 * RECEIPT_BYTES)[-RECEIPT_BYTES:], "big"))
        except OSError:
            return 0

    def finish(self) -> None:
        if self._lent:
            self.step()
        elif self._start is not None:
            os.lseek(0, self._start + self._receipt(os.lseek(0, 0, os.SEEK_CUR) - self._start), os.SEEK_SET)
        os.close(self.theirs)

    def close(self) -> None:
        try:
            self._ours.shutdown(_socket.SHUT_WR)  # receipts still come
        except OSError:
            pass
        super().close()


def _copy_head(sink: int) -> int:
    """How many bytes were copied from standard input, which keeps them."""
    from tinny.base import libc

    try:
        return libc.call("tee", 0, sink, _PAGE, 0)
    except OSError:
        return 0


def _bytes_in(pipe: int) -> int:
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
