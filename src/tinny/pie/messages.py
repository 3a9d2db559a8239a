"""Messages as Pi writes them. They are plain dicts, so fields that pie does not know are kept as they came."""

from __future__ import annotations

import time
from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
ThinkingLevel = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
StopReason = Literal["pending", "stop", "length", "toolUse", "error", "aborted"]


class Text(TypedDict):
    type: Literal["text"]
    text: str
    textSignature: NotRequired[str]


class Image(TypedDict):
    type: Literal["image"]
    data: str  # base64
    mimeType: str


class Thinking(TypedDict):
    type: Literal["thinking"]
    thinking: str
    thinkingSignature: NotRequired[str]
    redacted: NotRequired[bool]


class ToolCall(TypedDict):
    type: Literal["toolCall"]
    id: str
    name: str
    arguments: Json
    argumentsError: NotRequired[str]  # they were not a JSON object: do not run the tool, answer with this
    thoughtSignature: NotRequired[str]


class Cost(TypedDict):
    input: float
    output: float
    cacheRead: float
    cacheWrite: float
    total: float
    totalFromProvider: NotRequired[bool]


class Usage(TypedDict):
    input: int
    output: int
    cacheRead: int
    cacheWrite: int
    cacheWrite1h: NotRequired[int]
    reasoning: NotRequired[int]
    totalTokens: int
    cost: Cost


class ToolDeclaration(TypedDict):
    name: str
    description: str
    parameters: Json  # JSON Schema


class SystemMessage(TypedDict):
    """The first declares the prompt and the tools, and later ones patch them."""

    role: Literal["system"]
    content: str | list[Text]
    sections: NotRequired[dict[str, str | None]]
    toolsAdded: NotRequired[list[ToolDeclaration]]
    toolsRemoved: NotRequired[list[Json]]
    timestamp: int


class UserMessage(TypedDict):
    role: Literal["user"]
    content: str | list[Text | Image]
    timestamp: int


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    content: list[Text | Thinking | ToolCall]
    api: str
    provider: str
    model: str
    responseModel: NotRequired[str]
    responseId: NotRequired[str]
    thinkingLevel: NotRequired[ThinkingLevel]
    usage: Usage
    stopReason: StopReason
    rawStopReason: NotRequired[str]
    errorMessage: NotRequired[str]
    durationMs: NotRequired[int]
    timestamp: int


class ToolResultMessage(TypedDict):
    role: Literal["toolResult"]
    toolCallId: str
    toolName: str
    content: list[Text | Image]
    details: NotRequired[Any]
    isError: bool
    durationMs: NotRequired[int]
    timestamp: int


class BashMessage(TypedDict):
    role: Literal["bashExecution"]
    command: str
    output: str
    exitCode: NotRequired[int]
    cancelled: bool
    truncated: bool
    fullOutputPath: NotRequired[str]
    excludeFromContext: NotRequired[bool]
    timestamp: int


class CustomMessage(TypedDict):
    role: Literal["custom"]
    customType: str
    content: str | list[Text | Image]
    display: bool
    details: NotRequired[Any]
    timestamp: int


class BranchSummaryMessage(TypedDict):
    role: Literal["branchSummary"]
    summary: str
    fromId: str | None
    timestamp: int


class CompactionSummaryMessage(TypedDict):
    role: Literal["compactionSummary"]
    summary: str
    tokensBefore: int
    timestamp: int


ModelMessage = UserMessage | AssistantMessage | ToolResultMessage  # what a model is sent
Message = ModelMessage | SystemMessage | BashMessage | CustomMessage | BranchSummaryMessage | CompactionSummaryMessage


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def text_block(text: str) -> Text:
    return {"type": "text", "text": text}


def text_of(content: str | list[Any]) -> str:
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content if b.get("type") == "text")
