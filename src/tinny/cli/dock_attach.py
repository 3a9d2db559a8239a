"""`tinny dock attach`: watch a resident as it works, and talk to it. Leaving changes nothing."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections import deque
from typing import Any

from prompt_toolkit import Application, PromptSession
from prompt_toolkit.output.vt100 import Vt100_Output

from tinny import dock
from tinny.base.excerpts import shortened
from tinny.base.problem import Problem
from tinny.base.text import did_you_mean, printable
from tinny.cli.dock_lines import as_text, briefly, event_line, holdup
from tinny.cli.grammar import Call
from tinny.dock import events, power, prompts
from tinny.dock.status import is_alive

_HELP = "Type a prompt, or the answer to its question. /abort /deny /compact /stop; Ctrl-D leaves it running."
_COMMANDS = ("/abort", "/compact", "/deny", "/exit", "/help", "/quit", "/stop")
_RECENT, _PAUSE = 30, 0.1
_PREVIEW_LINES, _PREVIEW_LENGTH = 8, 600
_QUIET = ("turn", "run", "tool")


def attach(call: Call) -> None:
    # Asking where the cursor is would cost a second for each line on a terminal that does not answer.
    output = Vt100_Output.from_pty(sys.stdout, os.environ.get("TERM"))
    output.enable_cpr = False
    _Screen(call.words[0], output).run()


def _refuse_slip(word: str, rest: str) -> None:
    """It would cost a request, or be taken for the answer to a question."""
    if word in _COMMANDS:
        if rest and word != "/compact":
            raise Problem("usage", f"{word} takes nothing after it", fix=f"type {word} alone")
    elif word.startswith("/") and not rest and (hint := did_you_mean(word, _COMMANDS)):
        raise Problem("usage", f"there is no command {word}{hint}", fix="type /help to see them all")


class _Screen:
    """What is in the log is printed for good. A reply that is still coming shows above the line being typed."""

    def __init__(self, name: str, output: Vt100_Output) -> None:
        self._name, self._shown = name, dock.show(name)
        self._log, self._printing = events.Reader(name, _RECENT), threading.Lock()
        self._coming = ""
        self._editor: PromptSession[str] = PromptSession(self._before_input, erase_when_done=True, output=output)
        self._lines: deque[str] = deque()
        self._editor.app.before_render += self._write_lines

    def run(self) -> None:
        print(_HELP)
        self._print_log()
        with contextlib.suppress(EOFError):
            for job in (self._follow, self._listen):
                threading.Thread(target=job, daemon=True).start()
            while (line := self._read()) not in ("/exit", "/quit"):
                if line.split()[:1] == ["/compact"]:  # it takes a while, and can be aborted
                    threading.Thread(target=self._attempt, args=[line], daemon=True).start()
                elif line:
                    self._attempt(line)

    def _read(self) -> str:
        try:
            return self._editor.prompt().strip()
        except KeyboardInterrupt:
            return "" if self._editor.default_buffer.text else "/exit"

    def _attempt(self, line: str) -> None:
        try:
            self._carry_out(line)
        except Problem as problem:
            self._print(as_text(f"{problem.message}\n  fix: {problem.fix}"))

    def _carry_out(self, line: str) -> None:
        word = line.split()[0]
        rest = line.removeprefix(word).strip()
        _refuse_slip(word, rest)
        if line == "/help":
            self._print(_HELP)
        elif line == "/abort":
            dock.abort(self._name)
        elif line == "/deny":
            dock.answer(self._name, None)
        elif line == "/stop":
            dock.stop(self._name)
        elif word == "/compact":
            dock.compact(self._name, rest)
        elif self._shown["question"] is not None:
            dock.answer(self._name, line)
            self._shown = dock.show(self._name)
        else:
            dock.send(self._name, line)

    def _print(self, text: str) -> None:
        self._lines.append(text)
        self._editor.app.invalidate()

    def _write_lines(self, app: Application[str]) -> None:
        """Not `patch_stdout`, which turns the echo on meanwhile, so that a key pressed then would garble the screen."""
        if self._lines:
            app.renderer.erase()
            while self._lines:
                app.output.write(f"{self._lines.popleft()}\n")
            app.output.flush()

    def _before_input(self) -> str:
        shown = self._shown
        coming = as_text(self._coming).expandtabs().splitlines()[-_PREVIEW_LINES:]
        choices = f" ({' / '.join(shown['choices'])})" if shown["choices"] else ""
        state = f"[{' '.join(filter(None, [shown['state'], briefly(holdup(shown), 400)]))}{choices}]"
        return "\n".join([*coming, printable(state), f"{self._name}> "])

    def _follow(self) -> None:
        while True:
            try:
                shown = dock.show(self._name) | {"ageSeconds": 0}
            except Problem as problem:
                return self._print(as_text(problem.message))
            self._print_log()
            if shown != self._shown:
                self._shown = shown
                self._editor.app.invalidate()
            time.sleep(_PAUSE)

    def _listen(self) -> None:
        while True:
            with contextlib.suppress(Problem, OSError):
                for event in power.watch(self._name) if is_alive(self._name) else ():
                    self._hear(event)
            self._hear({"event": "off"})
            time.sleep(_PAUSE)

    def _hear(self, event: dict[str, Any]) -> None:
        was = self._coming
        self._coming = (was + event["text"])[-_PREVIEW_LENGTH:] if event["event"] == "delta" else ""
        if event["event"] == "tool":
            self._print_log()
            self._print(printable(f"  * {briefly(event['name'])} {briefly(event.get('summary', ''))}"))
        if self._coming != was:
            self._editor.app.invalidate()

    def _print_log(self) -> None:
        with self._printing:
            for event in self._log.read():
                if event["event"] not in _QUIET:
                    self._print(self._words(event))

    def _words(self, event: dict[str, Any]) -> str:
        if event["event"] == "text":
            return as_text(event.get("text", ""))
        if event["event"] == "queued":
            with contextlib.suppress(Problem):
                prompt = prompts.load(self._name, event["id"])
                return as_text(f"\n{prompt.sender or 'you'}> {shortened(prompt.text, _PREVIEW_LENGTH)}")
        return f"  - {event_line(event).partition(' ')[2]}"
