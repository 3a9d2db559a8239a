"""One process of Pi or pie in RPC mode: its responses, its runs and its dialogs."""

from __future__ import annotations

import threading

from tinny.base.problem import Problem
from tinny.dock.drivers import protocol
from tinny.dock.drivers.fields import list_at, table_at, tables_at, text_at
from tinny.dock.drivers.process import AgentProcess
from tinny.dock.drivers.protocol import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tinny.dock.drivers.fields import Json
    from tinny.dock.drivers.protocol import Emit
    from tinny.keeper.session import Session

_DIALOGS = ("select", "confirm", "input", "editor")
_YES, _NO = "yes", "no"
_MAX_OPTIONS = 100


class PiProcess:
    """Until `is_ready` is set, its exit is only the caller's business, and its stderr is kept in `warnings`."""

    def __init__(self, session: Session, argv: Sequence[str], emit: Emit) -> None:
        self._emit, self._changed = emit, threading.Condition()
        self._responses: dict[str, tuple[Json, int] | None] = {}  # each with the number of runs that had ended by then
        self._sent = self._settled = 0
        self._asked = self._running = self._unasked = self._ended = self.is_ready = False
        self._last = Result()
        self._result: Result | None = None  # the last reply of this run
        self._confirms: set[str] = set()
        self.warnings: list[str] = []
        self.notice = ""  # an extension's last
        self.process = AgentProcess(session, argv, self._take, self._exit, self._warn)

    def call(self, kind: str, **fields: object) -> Json:
        """The data of its response."""
        return self._call(kind, fields)[0]

    def prompt(self, text: str) -> Result:
        self._asked = True
        try:
            data, settled = self._call("prompt", {"message": text, "streamingBehavior": "followUp"})
            if data.get("disposition") == "handled" and not self._running and settled == self._settled:
                return Result()  # an extension's command
            self._wait(lambda: self._settled > settled)
            return self._last
        except Problem as problem:
            if problem.code == "agent_exited":
                raise
            return Result(error=problem.message)
        finally:
            self._asked = False

    def answer(self, question: str, answer: str | None) -> None:
        fields: Json = {"cancelled": True} if answer is None else {"value": answer}
        if question in self._confirms:
            self._confirms.discard(question)
            fields = {"confirmed": answer == _YES}
        self.process.send({"type": "extension_ui_response", "id": question, **fields})

    def _call(self, kind: str, fields: Json) -> tuple[Json, int]:
        self._sent += 1
        self._responses[name := f"dock-{self._sent}"] = None
        self.process.send({"id": name, "type": kind, **fields})
        self._wait(lambda: self._responses[name] is not None)
        response, settled = self._responses.pop(name) or ({}, 0)
        if response.get("success") is not True:
            message, _, fix = (text_at(response, "error") or f"{kind} failed").partition(" (fix: ")  # as pie words it
            raise Problem("agent_refused", message, fix=fix.removesuffix(")") or "see `tinny dock logs`")
        return table_at(response, "data"), settled

    def _wait(self, is_over: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: is_over() or self._ended)
        if not is_over():
            raise self.process.exited()

    def _exit(self, reason: str) -> None:
        if self.is_ready:
            self._emit(protocol.Exited(reason))
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _warn(self, line: str) -> None:
        if not self.is_ready and len(self.warnings) < _MAX_OPTIONS:
            self.warnings.append(line.removeprefix("tinny: "))

    def _take(self, message: Json) -> None:
        kind = text_at(message, "type")
        if kind == "response":
            with self._changed:
                if (name := text_at(message, "id")) in self._responses:
                    self._responses[name] = message, self._settled
                    self._changed.notify_all()
        elif kind == "agent_start" and not self._running:
            self._running, self._unasked, self._result = True, not self._asked, None
            if self._unasked:
                self._emit(protocol.Unasked())
        elif kind == "agent_settled":
            self._settle(aborted=message.get("aborted") is True)
        elif kind == "message_end":
            self._take_message(table_at(message, "message"))
        elif kind == "extension_ui_request":
            self._take_request(message)
        elif event := _event_of(kind, message):
            self._emit(event)

    def _settle(self, *, aborted: bool) -> None:
        said = "".join(self.process.errors.splitlines()[-1:])
        result = self._result or Result(error="" if aborted else f"the agent's run ended with no reply. {said}".strip())
        result, self._result = result.replace(aborted=aborted or result.aborted), None
        if self._unasked:
            self._emit(protocol.Unasked(result))
        with self._changed:
            self._last, self._running, self._unasked = result, False, False
            self._settled += 1
            self._changed.notify_all()

    def _take_message(self, message: Json) -> None:
        role, text, stop = message.get("role"), _content(message), message.get("stopReason")
        if role == "custom":
            self._emit(protocol.External(text_at(message, "customType"), text))
        elif role == "assistant":
            error = (text_at(message, "errorMessage") or "the model's reply failed") if stop == "error" else ""
            self._result = Result(text, error, stop == "aborted")
            if text.strip():
                self._emit(protocol.Text(text))

    def _take_request(self, request: Json) -> None:
        method, name = text_at(request, "method"), text_at(request, "id")[:200]
        if method == "notify":
            self.notice = text_at(request, "message")
            if request.get("notifyType") in ("warning", "error"):
                self._emit(protocol.Diagnostic(self.notice))
        elif method in _DIALOGS:
            text = "\n".join(filter(None, (text_at(request, "title"), text_at(request, "message"))))
            options = tuple(each for each in list_at(request, "options")[:_MAX_OPTIONS] if isinstance(each, str))
            if method == "confirm":
                self._confirms.add(name)
                options = (_YES, _NO)
            self._emit(protocol.Question(name, text, options, _seconds(request, "timeout") or None))


def _event_of(kind: str, message: Json) -> protocol.Event | None:
    match kind:
        case "turn_start":
            return protocol.Turn()
        case "message_update":
            update = table_at(message, "assistantMessageEvent")
            return protocol.Delta(text_at(update, "delta") if update.get("type") == "text_delta" else "")
        case "tool_execution_start":
            given = table_at(message, "args")
            summary = text_at(given, "command") or text_at(given, "pattern") or text_at(given, "path")
            return protocol.Tool(text_at(message, "toolName"), summary)
        case "auto_retry_start" | "summarization_retry_scheduled":
            return protocol.Retrying(_seconds(message, "delayMs"), text_at(message, "errorMessage"))
        case "compaction_start":
            return protocol.Compacting(text_at(message, "reason"))
        case "compaction_end":
            cancelled = message.get("aborted") is True
            return protocol.Compacted(text_at(message, "reason"), text_at(message, "errorMessage"), cancelled)
        case "extension_error":
            path, event, error = (text_at(message, name) for name in ("extensionPath", "event", "error"))
            return protocol.Diagnostic(f"the extension {path} failed in {event}: {error}")
    return None


def _seconds(source: Json, name: str) -> float:
    value = source.get(name)
    return value / 1000 if isinstance(value, int | float) and 0 < value < 1e10 else 0.0


def _content(message: Json) -> str:
    texts = (text_at(block, "text") for block in tables_at(message, "content") if block.get("type") == "text")
    return text_at(message, "content") or "".join(texts)
