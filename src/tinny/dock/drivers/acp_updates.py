"""Turn what an ACP agent reports of its work into a resident's events, and into the result of a run."""

from __future__ import annotations

import json

from tinny.config.settings import value_at
from tinny.dock.drivers.fields import text_at
from tinny.dock.drivers.protocol import Compacted, Compacting, Delta, Diagnostic, Result, Text, Tool, Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.config.agent import Acp
    from tinny.dock.drivers.fields import Json
    from tinny.dock.drivers.protocol import Emit

MAX_TEXT = 4 << 20  # characters of one message. The rest is left out
_MAX_CALLS, _MAX_WORD = 256, 1000
_CUT_SHORT = {
    "max_tokens": "the reply reached the model's token limit",
    "max_turn_requests": "the agent reached its limit on model requests",
    "refusal": "the model refused to go on",
}


class Updates:
    """One thread at a time may call it."""

    def __init__(self, acp: Acp, emit: Emit) -> None:
        self._emit, self._signs = emit, [json.loads(change) for change in acp.failed_when]
        self._pieces: list[str] = []
        self._length, self._message = 0, ""
        self._calls: dict[str, Tool] = {}  # announced, but perhaps without their arguments so far
        self._last, self._failed, self._in_turn, self._running, self._compacting = "", False, False, False, False
        self.compacted: Compacted | None = None

    def begin(self) -> None:
        self._end_message()
        self._last, self._failed, self._in_turn, self._running, self.compacted = "", False, False, True, None

    def end(self, stop_reason: str, error: str) -> Result:
        self._end_message()
        self._running = False
        for call in list(self._calls):
            self._emit(self._calls.pop(call))
        if self._compacting:
            self._compaction({"status": "cancelled"})
        if stop_reason == "cancelled":
            return Result(self._last, aborted=True)
        if error or self._failed:
            return Result(error=error or self._last.strip() or "the agent reported a failure")
        if stop_reason != "end_turn":
            return Result(self._last, _CUT_SHORT.get(stop_reason, "the agent stopped, and did not say why"))
        return Result(self._last)

    def take(self, update: Json) -> None:
        kind = text_at(update, "sessionUpdate")
        self._failed |= bool(self._signs) and all(value_at(update, keys) == value for keys, value in self._signs)
        if kind == "agent_message_chunk":
            self._chunk(text_at(update, "messageId"), text_at(update, "content", "text"))
        elif kind in ("tool_call", "tool_call_update"):
            self._call(update, is_new=kind == "tool_call")
        elif kind == "compaction_update":
            self._compaction(update)
        elif kind == "notice":
            self._emit(Diagnostic(": ".join(filter(None, (text_at(update, key) for key in ("title", "description"))))))
        elif not self._running:
            self._end_message()  # nothing else marks the end of what a background task made it say

    def _turn(self) -> None:
        if not self._in_turn:
            self._in_turn = True
            self._emit(Turn())

    def _chunk(self, message: str, text: str) -> None:
        if message != self._message:
            self._end_message()
            self._message = message
        if text := text[: MAX_TEXT - self._length]:
            self._turn()
            self._pieces.append(text)
            self._length += len(text)
            self._emit(Delta(text))

    def _end_message(self) -> None:
        if self._pieces:
            self._last, self._pieces, self._length = "".join(self._pieces), [], 0
            self._emit(Text(self._last))

    def _call(self, update: Json, *, is_new: bool) -> None:
        call, title = text_at(update, "toolCallId")[:_MAX_WORD], text_at(update, "title")[:_MAX_WORD]
        status = text_at(update, "status")
        if is_new:
            self._end_message()
            self._turn()
            self._last = ""
            self._calls[call] = Tool(text_at(update, "name")[:_MAX_WORD] or title)
        if tool := self._calls.get(call):
            self._calls[call] = tool.replace(summary=title or tool.summary)
            is_whole = status not in ("", "pending") or (title and not is_new)
            if is_whole or len(self._calls) > _MAX_CALLS:
                self._emit(self._calls.pop(call))
        if status in ("completed", "failed"):
            self._in_turn = False

    def _compaction(self, update: Json) -> None:
        status = text_at(update, "status")
        if status == "in_progress" and not self._compacting:
            self._compacting = True
            self._emit(Compacting())
        elif status in ("completed", "failed", "cancelled") and self._compacting:
            error = (text_at(update, "error") or "the agent gave no reason") if status == "failed" else ""
            self._compacting, self.compacted = False, Compacted(error=error, cancelled=status == "cancelled")
            self._emit(self.compacted)
