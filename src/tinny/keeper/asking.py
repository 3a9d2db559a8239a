"""What a command on a terminal asks of the user: an errand, a browser login, or a text for the clipboard."""

from __future__ import annotations

import os

from tinny.base.errands import Sieve
from tinny.guest.signals import signal
from tinny.keeper.screen_modes import ScreenModes
from tinny.keeper.streams import CHUNK, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tinny.host.pi import Provider
    from tinny.keeper.dialog import Dialog
    from tinny.keeper.streams import Inflow
    from tinny.keeper.terminal import Terminal

_PATIENCE_SECONDS = 60  # the box's output waits during a question, and its user may be away
_MAX_REFUSALS = 3


class Asking:
    """The command's output goes through `sieve`, and what reaches the screen through `modes`."""

    def __init__(
        self,
        terminal: Terminal,
        keyboard: Inflow,
        providers: Sequence[Provider] | None,
        signals: int,
        on_signal: Callable[[int], None],
    ) -> None:
        """`signals` is a pipe on which their numbers arrive. Without `providers`, no errand is run."""
        self._terminal, self._keyboard, self._providers = terminal, keyboard, providers
        self._signals, self._on_signal = signals, on_signal
        self.sieve, self.modes = Sieve(), ScreenModes()
        self._refusals: dict[str, int] = {}  # of each kind of question, since the last yes

    def answer_request(self) -> None:
        """The latest that the sieve has caught, if any."""
        if (request := self.sieve.take()) is None:
            return
        word, text = request
        if word == "browse":
            from tinny.keeper.browsing import offer_login

            self._interrupt(offer_login, text)
        elif self._providers is not None:
            from tinny.keeper.errands import answer

            reply, keyboard = answer(word, text, self._dialog(), self._providers), self._keyboard
            if len(keyboard.pending) < CHUNK:  # or a box that asks and never reads would fill our memory
                keyboard.pending = memoryview(bytes(keyboard.pending) + reply)

    def offer_copy(self, text: str) -> None:
        from tinny.keeper.errands import offer_copy

        self._interrupt(offer_copy, text)

    def _interrupt(self, offer: Callable[[str, Dialog], bool | None], subject: str) -> None:
        """The program on the terminal does not know of this question, so it gets no reply, and its screen back.

        `offer` tells whether the user agreed, if it asked. A box that keeps asking in vain is no longer heard.
        """
        if (refusals := self._refusals.get(offer.__name__, 0)) >= _MAX_REFUSALS:
            return
        agreed = offer(subject, self._dialog(_PATIENCE_SECONDS))
        self._refusals[offer.__name__] = 0 if agreed else refusals + 1
        if agreed is not None:
            write_all(1, self.modes.again())
            if self.modes.on_other_screen:
                self._terminal.ask_for_redraw()

    def _dialog(self, seconds: float | None = None) -> Dialog:
        """Nothing is relayed while it lasts, in either direction."""
        from tinny.keeper.dialog import Dialog

        # Not the session too: a box that could end the question could catch the key that is being typed.
        return Dialog(1, [self._signals], self._question_stands, seconds)

    def _question_stands(self, ready: list[int]) -> bool:
        numbers = os.read(self._signals, 256) if self._signals in ready else b""
        for number in numbers:
            self._on_signal(number)
        return set(numbers) <= {signal.SIGWINCH}
