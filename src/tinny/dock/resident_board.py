"""What a resident shows, in its log, its status and to whoever watches, and what its threads tell each other."""

from __future__ import annotations

import os
import threading
import time

from tinny.base.excerpts import shortened
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record
from tinny.base.text import printable
from tinny.base.timestamps import timestamp
from tinny.dock import events, status
from tinny.dock.drivers import protocol
from tinny.dock.status import Status
from tinny.gate.spend import Reached, Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

QUESTION_VARIABLE, QUESTION_SECONDS = "TINNY_DOCK_QUESTION_SECONDS", 600
ABORTED = "it was aborted"
_MAX_QUESTIONS, _MAX_HOSTS, _NAMED_HOSTS = 16, 100, 3
_EVENTS_A_SECOND = 500  # beyond which the agent is made to wait
_SHORT, _LONG = 300, 4000
_LONGEST_NAP = 30  # the clock of a timeout stands still while the machine sleeps


class _Open(Record):
    question: protocol.Question
    deadline: float


def seconds_from(variable: str, default: float) -> float:
    text = os.environ.get(variable, "")
    return float(text) if text.isdecimal() and int(text) else default


def brief(text: str) -> str:
    """As one short line."""
    return printable(" ".join(text[: 4 * _SHORT].split())[:_SHORT])


class Board:
    """Change a field with `set`, which publishes the status and wakes whoever is in `wait`. Times are `time.time`'s."""

    def __init__(self, name: str) -> None:
        self.name, self.changed = name, threading.Condition()
        self.base = Status(pid=os.getpid())  # what the rest is laid over
        self.stopping = ""  # why
        self.capped: Reached | None = None
        self.spent, self.requests = Spend(), 0  # on this prompt; and how many are under way
        self.aborting = ""  # why the run that is under way is to end
        self.rung = self.vacating = self.compacting = self.unasked = False
        self.exited = ""  # why the agent has gone
        self.resumes, self.waits_for = 0.0, ""
        self.retries_at = 0.0  # when the agent means to ask the model again
        self.limited: float | None = None  # until when the model's last answer said to wait; 0 if it gave no time
        self.last_limit: float | None = None  # the same, which a later good answer does not clear
        self.reached: tuple[str, ...] = ()
        self.refused: tuple[str, ...] = ()
        self.last_sign = time.time()
        self.reply: Callable[[str, str | None], None] = lambda *_: None  # to a question
        self.watchers: list[Callable[[dict[str, Any]], bool]] = []  # each says whether it wants more
        self._questions: list[_Open] = []
        self._published: Status | None = None
        self._reader: events.Reader | None = None
        self._second = self._taken = 0

    def set(self, **fields: object) -> None:
        with self.changed:
            vars(self).update(fields)
            if (now := self._status()) != self._published:
                try:
                    status.publish(self.name, now)
                    self._published = now
                except OSError:
                    pass  # a full disk must not end the work
            self._forward()
            self.changed.notify_all()

    def show(self, state: str, reason: str | None = None, prompt: str | None = None) -> None:
        self.set(base=self.base.replace(state=state, reason=reason and brief(reason), prompt=prompt))

    def log(self, event: str, /, **fields: object) -> None:
        events.append(self.name, event, **fields)
        with self.changed:
            self._forward()

    def wait(self, is_over: Callable[[], object], deadline: Callable[[], float | None] = lambda: None) -> bool:
        """False if the deadline came first. Meanwhile it keeps the deadlines of questions and of waits."""
        with self.changed:
            while not is_over():
                now, own = time.time(), deadline()
                if own is not None and now >= own:
                    return False
                for late in [each for each in self._questions if each.deadline <= now]:
                    self._close(late, None, "nobody answered in time")
                if 0 < self.resumes <= now:
                    self.set(resumes=0.0)
                due = [moment for moment in (own, self.resumes, *(each.deadline for each in self._questions)) if moment]
                self.changed.wait(min(min(due) - now, _LONGEST_NAP) if due else None)
            return True

    def wait_until(self, is_over: Callable[[], object], deadline: float | None) -> bool:
        """`wait`, with a deadline that does not move."""
        return self.wait(is_over, lambda: deadline)

    def watch(self, watcher: Callable[[dict[str, Any]], bool]) -> None:
        with self.changed:
            self._forward()
            self._reader = self._reader or events.Reader(self.name, tail=0)
            self.watchers.append(watcher)

    def answer(self, text: str | None) -> None:
        with self.changed:
            if not self._questions:
                raise Problem("no_question", f"agent {self.name} is asking nothing", fix="see `tinny dock ls`")
            options = self._questions[0].question.options
            if text is not None and options:
                same = [each for each in options if text in (each, brief(each))]
                same += [each for each in options if each.casefold() == text.casefold()]
                if not same:
                    fix = f"answer one of: {', '.join(map(brief, options))}"
                    raise Problem("bad_answer", "that is none of the choices", fix=fix, status=BAD_INPUT)
                text = same[0]
            self._close(self._questions[0], text, "denied" if text is None else None)

    def abort(self, reason: str = ABORTED) -> None:
        with self.changed:
            is_busy = self.base.prompt or self.unasked or self.base.state == status.COMPACTING
            self.set(aborting=reason if is_busy else "")

    def dismiss_questions(self, reason: str) -> None:
        with self.changed:
            while self._questions:
                self._close(self._questions[0], None, reason)

    @property
    def is_held_up(self) -> bool:
        return bool(self._questions or self.resumes)

    def hold(self, until: float, reason: str) -> None:
        """Show a wait."""
        if until > self.resumes + 1:
            self.log("waiting", id=self.base.prompt, reason=brief(reason), until=timestamp(until))
        self.set(resumes=until, waits_for=brief(reason), last_sign=until)

    def note_host(self, host: str, *, refused: bool) -> None:
        with self.changed:
            if host in (known := self.refused if refused else self.reached) or len(known) >= _MAX_HOSTS:
                return
            if refused:
                self.log("blocked", id=self.base.prompt, host=host)
            self.set(**{"refused" if refused else "reached": (*known, host)})

    def take(self, event: protocol.Event) -> None:
        """What the driver emits."""
        self.last_sign = max(self.last_sign, time.time())
        if isinstance(event, protocol.Delta):
            return (
                self._tell({"event": "delta", "text": shortened(event.text, events.LONGEST_TEXT)})
                if event.text
                else None
            )
        self._pace()
        prompt = self.base.prompt
        match event:
            case protocol.Turn():
                self.log("turn", id=prompt)
            case protocol.Text():
                self.log("text", id=prompt, text=event.text)
            case protocol.Tool():
                self._tell({"event": "tool", "name": brief(event.name), "summary": brief(event.summary)})
            case protocol.Retrying():
                self.retries_at = time.time() + event.seconds
                reason = "a rate limit" if self.limited is not None else f"a retry after: {event.reason}"
                self.hold(max(self.retries_at, self.limited or 0), reason)
            case protocol.Compacting():
                self.set(compacting=True)
            case protocol.Compacted():
                outcome = "compact_cancelled" if event.cancelled else "compact_failed" if event.error else "compacted"
                self.log(outcome, trigger=brief(event.reason) or None, reason=shortened(event.error, _LONG) or None)
                self.set(compacting=False)
            case protocol.Question():
                self._ask(event)
            case protocol.External():
                self.log("external", type=brief(event.type), text=event.text or None)
            case protocol.Diagnostic():
                self.log("diagnostic", message=shortened(event.text, _LONG))
            case protocol.Unasked():
                if event.result and event.result.error:
                    self.log("diagnostic", message=shortened(event.result.error, _LONG))
                self.set(unasked=event.result is None)
            case protocol.Exited():
                self.set(exited=event.reason, unasked=False, compacting=False)

    def _ask(self, question: protocol.Question) -> None:
        with self.changed:
            if len(self._questions) >= _MAX_QUESTIONS:
                return self.reply(question.id, None)
            seconds = min(seconds_from(QUESTION_VARIABLE, QUESTION_SECONDS), question.seconds or float("inf"))
            question = question.replace(text=shortened(question.text, _LONG))
            self._questions.append(_Open(question, time.time() + seconds))
            self.log("question", id=self.base.prompt, text=question.text, choices=[*map(brief, question.options)])
            self.set()

    def _close(self, asked: _Open, answer: str | None, reason: str | None) -> None:
        self._questions.remove(asked)
        self.log("answered", id=self.base.prompt, text=answer, reason=reason)
        self.set(last_sign=time.time())
        self.reply(asked.question.id, answer)

    def _status(self) -> Status:
        now = self.base.replace(hosts=tuple(host for host in self.refused if host not in self.reached))
        if not now.is_on:
            return now
        if self._questions:
            asked = self._questions[0].question
            now = now.replace(question=asked.text, choices=tuple(map(brief, asked.options)))
            return now.replace(state=status.BLOCKED, reason=f"asks: {brief(asked.text)}")
        if self.resumes:
            return now.replace(state=status.WAITING, reason=self.waits_for, resumes=self.resumes)
        if now.hosts and not now.reason:  # the gate refuses at once, so the agent may well be getting on without
            more = " and more" if now.hosts[_NAMED_HOSTS:] else ""
            now = now.replace(reason=brief(f"blocked on {', '.join(now.hosts[:_NAMED_HOSTS])}{more}"))
            now = now.replace(state=status.BLOCKED) if now.state == status.RUNNING else now
        if self.compacting:
            return now.replace(state=status.COMPACTING)
        return now.replace(state=status.RUNNING) if self.unasked and now.state == status.IDLE else now

    def _pace(self) -> None:
        now = time.monotonic()
        if int(now) != self._second:
            self._second, self._taken = int(now), 0
        self._taken += 1
        if self._taken > _EVENTS_A_SECOND:
            time.sleep(1 - now % 1)

    def _forward(self) -> None:
        """Other processes add to the log too, so watchers get their events from there."""
        if not self.watchers:
            self._reader = None
        for event in self._reader.read() if self._reader else ():
            self._tell(event)

    def _tell(self, event: dict[str, Any]) -> None:
        if self.watchers:
            with self.changed:
                self.watchers = [watcher for watcher in self.watchers if watcher(event)]
