"""One command in a box, seen from the host. The other end is `tinny.guest.session`, and is not trusted."""

from __future__ import annotations

import os
import stat

from tinny.base.problem import BAD_INPUT, Problem
from tinny.guest.signals import signal
from tinny.guest.wire import Wire, close_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

TERMINAL = -1  # as a stream: the session's terminal
KILLED = 128 + signal.SIGKILL
_ANSWER_SECONDS = 60


class Session:
    def __init__(self, descriptor: int, env: Mapping[str, str], workdir: str) -> None:
        self._wire, self.env, self.workdir = Wire(descriptor), dict(env), workdir
        self.was_typed_at = False  # it showed a prompt of its own on a terminal
        self.started = False  # only then can it be sent a signal
        self._wire.socket.settimeout(_ANSWER_SECONDS)

    def fileno(self) -> int:
        """Readable when `next_event` has something."""
        return self._wire.fileno()

    @property
    def is_closed(self) -> bool:
        return self.fileno() < 0

    def is_linked(self) -> bool:
        """Whether a link copies the streams. It makes them non-blocking, so it must get none that others share."""
        self._wire.send("linked")
        fields, descriptors = self._wire.receive()
        close_all(descriptors)
        return fields == [b"yes"]

    def open_terminal(self) -> int:
        """The master side of a terminal of the box's own, or a socket to it. The box never gets the host's."""
        self._wire.send("terminal")
        _, descriptors = self._wire.receive()
        if len(descriptors) != 1 or not (os.isatty(descriptors[0]) or stat.S_ISSOCK(os.fstat(descriptors[0]).st_mode)):
            close_all(descriptors)
            raise ConnectionError("the box gave no terminal")
        return descriptors[0]

    def start(self, argv: Sequence[str], streams: Sequence[int | None]) -> None:
        """`streams` are stdin, stdout and stderr: each a pipe, `TERMINAL`, or None for /dev/null."""
        settings = [f"{name}={value}" for name, value in self.env.items()]
        if not argv or isinstance(argv, str) or any("\0" in word for word in (*argv, *settings)):
            fix = "give a list of one or more words, with no NUL in them or in the variables"
            raise Problem("bad_command", "this is not a command that can be run", fix=fix, status=BAD_INPUT)
        kinds = "".join("n" if stream is None else "t" if stream == TERMINAL else "d" for stream in streams)
        pipes = [stream for stream in streams if stream is not None and stream != TERMINAL]
        self._wire.send("start", kinds, self.workdir, len(argv), *argv, *settings, descriptors=pipes)
        self.started = True

    def start_piped(self, argv: Sequence[str]) -> tuple[int, int, int]:
        """Our ends of its stdin, stdout and stderr, for the caller to close."""
        (stdin_theirs, stdin), (out, out_theirs), (err, err_theirs) = os.pipe(), os.pipe(), os.pipe()
        try:
            self.start(argv, (stdin_theirs, out_theirs, err_theirs))
        except BaseException:
            close_all([stdin, out, err])
            raise
        finally:
            close_all([stdin_theirs, out_theirs, err_theirs])
        return stdin, out, err

    def signal(self, number: int, *, group: bool = True) -> None:
        self.tell("signal", number, "group" if group else "process")

    def tell(self, *fields: bytes | str | int) -> None:
        try:
            self._wire.send(*fields)
        except OSError:
            pass  # it has ended, and `next_event` says so

    def next_event(self) -> int | None:
        """The exit status, or None if the command was only suspended."""
        try:
            fields, descriptors = self._wire.receive()
            close_all(descriptors)
            return None if fields == [b"stopped"] else int(fields[1]) & 0xFF
        except (OSError, ValueError, IndexError):
            return KILLED

    def close(self) -> None:
        """Hang up. A command that is still running gets SIGHUP."""
        self._wire.close()
