"""What a model is sent: the system prompt, the tools and the messages, kept up one message at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tinny.pie.messages import (
    BashMessage,
    Message,
    ModelMessage,
    SystemMessage,
    ToolDeclaration,
    now_ms,
    text_block,
    text_of,
)

_SUMMARY_LEADS = {
    "compactionSummary": "The earlier part of this conversation was replaced by these notes:",
    "branchSummary": "Before coming back to this point, the conversation went another way. Notes on that attempt:",
}


class Transcript:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.messages: list[ModelMessage] = []  # it only grows, and each message keeps its identity
        self.sections: dict[str, str] = {}
        self.system = ""
        self.tools: list[ToolDeclaration] = []  # the same list until the tools change
        self._texts: list[str] = []
        self._declared = False
        for message in messages:
            self.add(message)

    def add(self, message: Message) -> None:
        if message["role"] == "system":
            self._apply(message)
        elif (sent := for_model(message)) is not None:
            self.messages.append(sent)

    def patch(self, sections: Mapping[str, str], tools: Sequence[ToolDeclaration]) -> SystemMessage | None:
        """The system message that would bring the prompt and the tools to these, or None if they are so already."""
        changed: dict[str, str | None] = {n: text for n, text in sections.items() if self.sections.get(n) != text}
        changed.update({name: None for name in self.sections if name not in sections})
        added = [tool for tool in tools if tool not in self.tools]
        removed = [{"name": tool["name"]} for tool in self.tools if tool not in tools]
        return _system("", changed, added, removed) if changed or added or removed else None

    def checkpoint(self) -> SystemMessage | None:
        """All system messages so far, as one."""
        return _system("\n\n".join(self._texts), dict(self.sections), self.tools, []) if self._declared else None

    def _apply(self, message: SystemMessage) -> None:
        self._declared = True
        if text := text_of(message.get("content") or ""):
            self._texts.append(text)
        patched = {**self.sections, **(message.get("sections") or {})}
        self.sections = {name: text for name, text in patched.items() if text is not None}
        self.system = "\n\n".join(filter(None, (*self._texts, *self.sections.values())))
        gone, added = {tool["name"] for tool in message.get("toolsRemoved") or ()}, message.get("toolsAdded") or ()
        if gone or added:
            kept = [tool for tool in self.tools if tool["name"] not in gone]
            self.tools = list({tool["name"]: tool for tool in (*kept, *added)}.values())


def _system(content: str, sections: Any, added: list[ToolDeclaration], removed: list[Any]) -> SystemMessage:
    message: SystemMessage = {"role": "system", "content": content, "timestamp": now_ms()}
    if sections:
        message["sections"] = sections
    if added:
        message["toolsAdded"] = added
    if removed:
        message["toolsRemoved"] = removed
    return message


def for_model(message: Any) -> ModelMessage | None:
    """A `Message` as a model sees it, or None if it does not."""
    role = message["role"]
    if role in ("assistant", "toolResult", "user"):
        same: ModelMessage = message
        return same
    if role == "custom":
        content = message["content"]
    elif role in _SUMMARY_LEADS:
        content = f"{_SUMMARY_LEADS[role]}\n\n<summary>\n{message['summary']}\n</summary>"
    elif role == "bashExecution" and not message.get("excludeFromContext"):
        content = f"The user ran a command.\n{shell_text(message)}"
    else:
        return None
    blocks = [text_block(content)] if isinstance(content, str) else content
    return {"role": "user", "content": list(blocks), "timestamp": message.get("timestamp", 0)}


def shell_text(message: BashMessage) -> str:
    lines = [f"$ {message.get('command', '')}", message.get("output") or "[no output]"]
    if message.get("cancelled"):
        lines.append("[cancelled]")
    elif code := message.get("exitCode"):
        lines.append(f"[exit code {code}]")
    if message.get("truncated"):
        path = message.get("fullOutputPath")
        lines.append(f"[output cut short; all of it is in {path}]" if path else "[output cut short]")
    return "\n".join(lines)
