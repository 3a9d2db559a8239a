"""The context of one branch: what is left of it after compaction and edits. Adding an entry costs the same always."""

from __future__ import annotations

from typing import Any

from tinny.pie.messages import Message
from tinny.pie.session.entries import Entry, edits_in, message_of, role_of
from tinny.pie.session.tokens import estimate_tokens, reported_tokens
from tinny.pie.session.transcript import Transcript

REWRITING = ("compaction", "context_edit")  # the entries that change what came before them


class Context:
    def __init__(self, branch: list[Entry]) -> None:
        self.entries: list[Entry] = []  # the latest compaction, then what it kept and what followed
        self.shown: list[Any] = []  # for each of `entries`, its message or None
        self.messages: list[Message] = []
        self.transcript = Transcript()
        self.model: tuple[str, str] | None = None  # provider and id
        self.thinking: str | None = None  # None if the branch never set a level
        self.compaction: Entry | None = None
        self.carried = 0  # how many of `entries` are that compaction and what it kept
        self._fresh = 0  # usage reported before this message was for a context that has changed since
        self._counted = self._tokens = 0
        rewrites = [index for index, entry in enumerate(branch) if entry["type"] in REWRITING]
        settled = rewrites[-1] + 1 if rewrites else 0
        self._rewrite(branch[:settled])
        for entry in branch[settled:]:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        """Follow the branch by one entry that is not `REWRITING`."""
        self._note_choices(entry)
        self._show(entry, message_of(entry))

    def tokens(self) -> int:
        """The latest size that the provider reported, and an estimate for what came after."""
        for index in range(len(self.messages) - 1, max(self._counted, self._fresh) - 1, -1):
            if reported := reported_tokens(self.messages[index]):
                self._tokens, self._counted = reported, index + 1
                break
        self._tokens += sum(map(estimate_tokens, self.messages[self._counted :]))
        self._counted = len(self.messages)
        return self._tokens

    def is_measured(self) -> bool:
        """False from a compaction until the provider next reports a size."""
        return not self.compaction or any(map(reported_tokens, filter(None, reversed(self.shown[self.carried :]))))

    def _rewrite(self, branch: list[Entry]) -> None:
        at = None
        for index, entry in enumerate(branch):
            self._note_choices(entry)
            if entry["type"] == "compaction":
                at = index
        if at is not None:
            self.compaction = compaction = branch[at]
            first = next((i for i in range(at) if branch[i]["id"] == compaction.get("firstKeptEntryId")), at)
            if checkpoint := compaction.get("systemMessage"):
                self.messages.append(checkpoint)
                self.transcript.add(checkpoint)
            self._show(compaction, message_of(compaction))
            kept = [entry for entry in branch[first:at] if role_of(entry) != "system"]
            branch, self.carried = kept + branch[at + 1 :], 1 + len(kept)
        edits = edits_in(branch)
        for entry in branch:
            self._show(entry, None if entry["type"] == "compaction" else message_of(entry, edits.get(entry["id"])))
        self._fresh = len(self.messages)

    def _show(self, entry: Entry, message: Message | None) -> None:
        self.entries.append(entry)
        self.shown.append(message)
        if message is not None:
            self.messages.append(message)
            self.transcript.add(message)

    def _note_choices(self, entry: Entry) -> None:
        kind = entry["type"]
        if kind == "message":
            if (message := entry["message"])["role"] == "assistant":
                self.model = (message.get("provider", ""), message.get("model", ""))
        elif kind == "model_change":
            self.model = (entry.get("provider", ""), entry.get("modelId", ""))
        elif kind == "thinking_level_change":
            self.thinking = entry.get("thinkingLevel")
