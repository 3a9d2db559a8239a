"""Turns a session's entries, and then the agent's events, into blocks."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from tinny.base.text import size_text
from tinny.pie.session.entries import Entry, message_of
from tinny.pie.tui.blocks import Aside, Block, Note, Prompt, Thought
from tinny.pie.tui.calls import Call, with_images
from tinny.pie.tui.pieces import LIMIT, first_piece


class Transcript:
    def __init__(self, first: Iterable[Block] = (), entries: Iterable[Entry] = ()) -> None:
        self.blocks = list(first)
        self.activity = ""  # what the agent does, if it is more than working
        self.retry_at = 0.0
        self._calls: dict[str, Call] = {}  # those without a result
        self._open: dict[int, Block] = {}  # the reply's, by their index in it
        self._received = 0  # of a call's arguments
        for entry in entries:
            if message := message_of(entry):
                self._add_message(message)
        self._abandon_calls()

    def add_text(self, text: str, kind: type[Block] = Block) -> Block:
        self.blocks.append(block := kind())
        return self._grow(block, text)

    def add_failure(self, failure: str) -> None:
        """Unless the reply has said so."""
        if not any(failure.lower() in block.text.lower() for block in self.blocks[-3:] if isinstance(block, Note)):
            self.blocks.append(Note(f"Error: {failure}", "error"))

    def follow(self, event: Any) -> None:
        match event["type"]:
            case "message_update":
                self._update(event["assistantMessageEvent"])
            case "message_end" if event["message"]["role"] == "assistant" and self._open:
                self._open = {}
                self._end_reply(event["message"])
            case "message_end":
                self._add_message(event["message"])
            case "tool_execution_update" if call := self._calls.get(event["toolCallId"]):
                call.show(event["partialResult"], "running")
            case "tool_execution_end" if call := self._calls.get(event["toolCallId"]):
                call.show(event["result"], "failed" if event["isError"] else "done")
                if event.get("durationMs", 0) >= 1000:
                    call.remark = f"took {event['durationMs'] / 1000:.1f} s"
            case "auto_retry_start" | "summarization_retry_scheduled":
                self.activity = f"Retry {event['attempt']} of {event['maxAttempts']}"
                self.retry_at = time.monotonic() + event["delayMs"] / 1000
            case "auto_retry_end" if not event["success"]:
                self.blocks.append(Note(f"Stopped at retry {event['attempt']}: {event.get('finalError')}", "error"))
            case "compaction_start":
                self.activity = "Compacting the context"
            case "compaction_end":
                self._end_compaction(event)
            case "agent_start" | "summarization_retry_finished":
                self.activity = ""
            case "agent_settled":
                self.activity = ""
                self._abandon_calls()

    def _update(self, change: Any) -> None:
        kind, _, step = change["type"].partition("_")
        index = change.get("contentIndex")
        if step == "start":
            block = Call(change["toolName"], {}) if kind == "toolcall" else Thought() if kind == "thinking" else Block()
            self.blocks.append(block)
            self._open[index], self._received = block, 0
        elif isinstance(call := self._open.get(index), Call):
            self._received += len(change.get("delta", ""))
            call.remark = f"writing the call, {size_text(self._received)}"
            if step == "end":
                call.arguments, call.remark = change["toolCall"]["arguments"], ""
                self._calls[change["toolCall"]["id"]] = call
            call.changed()
        elif step == "delta":
            self._open[index] = self._grow(self._open[index], change["delta"])
        elif step == "end" and not (block := self._open[index]).text:  # it came whole
            self._grow(block, change["content"])

    def _grow(self, block: Block, delta: str) -> Block:
        """Returns the block that now holds the end of the text."""
        start, at = block.text, 0
        while len(start) + len(delta) - at > LIMIT:
            cut = first_piece(start + delta[at : at + LIMIT])
            start, at = cut.reopening + start[cut.used :], at + max(cut.used - len(start), 0)
            block.text, following = cut.piece, type(block)()
            block.changed()
            following.gap = cut.gap
            if isinstance(following, Thought):
                following.first = False
            place = next(i for i in reversed(range(len(self.blocks))) if self.blocks[i] is block)
            self.blocks.insert(place + 1, block := following)
        block.text = start + delta[at:]
        block.changed()
        return block

    def _add_message(self, message: Any) -> None:
        match message["role"]:
            case "user":
                self.blocks.append(Prompt(with_images(message["content"])))
            case "assistant":
                self._add_reply(message)
            case "toolResult" if call := self._calls.pop(message.get("toolCallId"), None):
                call.show(message, "failed" if message.get("isError") else "done")
            case "bashExecution":
                self.blocks.append(call := Call("!!" if message.get("excludeFromContext") else "!", message))
                call.end_command(message)
            case "custom" if message.get("display"):
                self.blocks.append(Aside(f"[{message['customType']}]", with_images(message["content"]), folds=False))
            case "branchSummary":
                self.blocks.append(Aside("Summary of another branch", message["summary"], folds=True))
            case "compactionSummary":
                title = f"Compacted {message.get('tokensBefore') or 0:,} tokens into a summary"
                self.blocks.append(Aside(title, message["summary"], folds=True))

    def _add_reply(self, reply: Any) -> None:
        for part in reply.get("content") or ():
            if (kind := part.get("type")) == "toolCall":
                self._calls[part["id"]] = call = Call(part["name"], part.get("arguments") or {})
                self.blocks.append(call)
            elif kind in ("text", "thinking"):
                self.add_text(part.get(kind) or "", Block if kind == "text" else Thought)
        self._end_reply(reply)

    def _end_reply(self, reply: Any) -> None:
        if (reason := reply.get("stopReason")) == "aborted":
            self.blocks.append(Note("Aborted", "warning"))
        elif reason == "length":
            self.blocks.append(Note("The answer was cut off at the model's output limit", "warning"))
        elif reason == "error":
            self.blocks.append(Note(f"Error: {reply.get('errorMessage', 'the request failed')}", "error"))

    def _end_compaction(self, event: Any) -> None:
        self.activity = ""
        if result := event.get("result"):
            self._add_message({**result, "role": "compactionSummary"})
        elif event["aborted"]:
            self.blocks.append(Note("Compaction cancelled", "warning"))
        elif event["reason"] != "manual":  # whoever asked for one is told why it failed
            self.blocks.append(Note(event.get("errorMessage", "Compaction failed"), "error"))

    def _abandon_calls(self) -> None:
        for call in self._calls.values():
            call.show({"content": "it was not run, or did not finish"}, "failed")
        self._calls.clear()
