"""Run a command in a box on this process's own streams, terminal and signals."""

from __future__ import annotations

import os
import select
import stat

from tinny.base.problem import Problem
from tinny.guest.signals import signal
from tinny.guest.wire import close_all
from tinny.keeper.session import TERMINAL
from tinny.keeper.streams import Inflow, Outflow, pump, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tinny.host.pi import Provider
    from tinny.keeper.asking import Asking
    from tinny.keeper.escapes import EscapeFilter
    from tinny.keeper.session import Session
    from tinny.keeper.terminal import Terminal

# A terminal sends the first kind to a whole job; `kill` sends the second to one process.
_TO_GROUP = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGCONT)
_TO_PROCESS = (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_BACKGROUND_POLL_SECONDS = 0.2  # a shell's `fg` sends no signal to a job that is running
_PLAIN = bytes(byte for byte in range(128) if byte not in b"\x05\x1b")  # output of only these needs no filter


def attach(
    session: Session, argv: Sequence[str], *, is_shell: bool = False, providers: Sequence[Provider] | None = None
) -> int:
    """Return the command's exit status. Call this from the main thread.

    The command may ask the user about a browser login, and with `providers` for what `tinny.keeper.errands` does.
    """
    return _Attachment(session, is_shell, providers).run(argv)


class _Attachment:
    def __init__(self, session: Session, is_shell: bool, providers: Sequence[Provider] | None) -> None:
        self._session, self._is_shell, self._providers = session, is_shell, providers
        self._asking: Asking | None = None  # only if the user is at the keyboard
        self._filter: EscapeFilter | None = None
        self._flows: list[Inflow | Outflow] = []
        self._terminal: Terminal | None = None
        self._keyboard: Inflow | None = None
        self._handed: list[int] = []
        self._lost: OSError | None = None  # why some output could not be written
        self._hung_up_by = 0  # the signal for which a shell's session is closed

    def run(self, argv: Sequence[str]) -> int:
        status, before = 0, {}
        woken, wake = os.pipe()  # signals arrive here as bytes, so none is missed or handled half way through a step
        os.set_blocking(wake, False)
        earlier_wake = signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        try:
            for number in (*_TO_GROUP, *_TO_PROCESS, signal.SIGWINCH):
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    before[number] = signal.signal(number, lambda *_: None)
            self._session.start(argv, self._connect(woken))
            close_all(self._handed)
            status = self._relay(woken)
            for flow in self._flows:
                flow.finish()
            self._session.was_typed_at = bool(self._asking and self._asking.modes.took_pastes)
            if self._lost:  # the command wrote to a pipe, and may have seen no error
                message = f"the command's output is incomplete: {self._lost.strerror}"
                raise Problem("output_lost", message, fix="free some space, or send the output elsewhere")
            return status
        finally:
            if self._terminal:
                self._terminal.give_back(reset_screen=status > 128)
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)
            signal.set_wakeup_fd(earlier_wake)
            close_all([woken, wake])
            for flow in self._flows:
                flow.close()
            self._session.close()

    def _connect(self, woken: int) -> list[int | None]:
        """Choose what stands for each stream in the box. Of the host's descriptors, only a pipe for output enters."""
        on_terminal = [os.isatty(number) for number in range(3)]
        interactive = on_terminal[0] and on_terminal[1]
        if on_terminal[1] or on_terminal[2]:
            self._open_terminal(1 if on_terminal[1] else 2, woken, interactive=interactive)
        stdin = TERMINAL if interactive else self._input(on_terminal[0])
        stdout = TERMINAL if on_terminal[1] else self._output(1)
        if on_terminal[2]:
            return [stdin, stdout, TERMINAL]
        return [stdin, stdout, stdout if os.path.sameopenfile(1, 2) else self._output(2)]

    def _open_terminal(self, outer: int, woken: int, *, interactive: bool) -> None:
        from tinny.keeper.terminal import Terminal

        master = self._session.open_terminal()
        self._terminal = Terminal(outer, self._session, interactive=interactive)
        self._flows.append(Outflow(master, lambda data: write_all(outer, self._sift(data))))
        if interactive:
            from tinny.keeper.asking import Asking

            self._keyboard = Inflow(0, os.dup(master))
            self._asking = Asking(self._terminal, self._keyboard, self._providers, woken, self._on_signal)
            self._flows.append(self._keyboard)
            self._terminal.take()

    def _sift(self, output: bytes) -> bytes:
        output = self._asking.sieve.feed(output) if self._asking else output
        if not self._filter and output.translate(None, _PLAIN):
            from tinny.keeper.escapes import EscapeFilter

            self._filter = EscapeFilter()
        output = self._filter.feed(output) if self._filter else output
        if self._asking:
            self._asking.modes.follow(output)
        return output

    def _input(self, is_terminal: bool) -> int | None:
        if _is_null(0):
            return None
        from tinny.keeper.stdin import LinkedStdin, StdinRelay

        self._flows.append(relay := LinkedStdin() if self._session.is_linked() else StdinRelay())
        self._keyboard = relay if is_terminal else None
        return relay.theirs

    def _output(self, number: int) -> int | None:
        if _is_null(number):
            return None
        if stat.S_ISFIFO(os.fstat(number).st_mode) and not self._session.is_linked():
            return number
        ours, theirs = os.pipe()
        self._flows.append(Outflow(ours, lambda data: self._write(number, data)))
        self._handed.append(theirs)
        return theirs

    def _write(self, number: int, data: bytes) -> None:
        try:
            write_all(number, data)
        except OSError as error:
            if not isinstance(error, ConnectionError):  # a reader may leave
                self._lost = error
            raise

    def _relay(self, woken: int) -> int:
        others = {woken: select.POLLIN, self._session.fileno(): select.POLLIN}
        while not self._hung_up_by:
            ready = pump(self._flows, others, _BACKGROUND_POLL_SECONDS if self._follow_foreground() else None)
            for number in os.read(woken, 256) if woken in ready else b"":
                self._on_signal(number)
            if self._hung_up_by:
                break
            if self._session.fileno() in ready:
                if (status := self._session.next_event()) is not None:
                    return status
                if self._terminal or self._keyboard:
                    self._suspend()
            if self._asking and self._keyboard and not self._keyboard.paused:
                self._asking.answer_request()
                if self._filter and (text := self._filter.take_copied()):
                    self._asking.offer_copy(text)
        return 128 + self._hung_up_by

    def _follow_foreground(self) -> bool:
        """Read the keyboard only while we are the foreground job, and tell whether we wait to become it."""
        if self._keyboard is None:
            return False
        from tinny.keeper.terminal import in_foreground

        was_paused, self._keyboard.paused = self._keyboard.paused, not in_foreground(0)
        if was_paused and self._terminal:
            self._terminal.take()
        return self._keyboard.paused

    def _suspend(self) -> None:
        """The command was stopped, so stop too, and the user gets their shell."""
        for flow in self._flows:
            if isinstance(flow, Outflow):
                flow.finish()
        if self._terminal:
            self._terminal.give_back()
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.kill(0, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
        self._on_signal(signal.SIGCONT)  # also when no shell was there to stop us

    def _on_signal(self, number: int) -> None:
        if self._terminal and number in (signal.SIGWINCH, signal.SIGCONT):
            self._terminal.copy_size()
        if self._terminal and number == signal.SIGCONT:
            self._terminal.take()
        if self._is_shell and number in (signal.SIGTERM, signal.SIGHUP):
            self._hung_up_by = number  # a shell ignores the first, and on its way to its prompt can miss the second
        elif number in _TO_GROUP or number in _TO_PROCESS:
            self._session.signal(number, group=number in _TO_GROUP)


def _is_null(number: int) -> bool:
    return os.path.samestat(os.fstat(number), os.stat(os.devnull))
