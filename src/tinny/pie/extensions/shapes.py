"""The events whose handlers can change something, and what they may return. Field names are Pi's."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict

from tinny.pie.hooks import HookName
from tinny.pie.messages import Image, Json, Message, Text


class InputEvent(TypedDict):
    text: str
    images: list[Image]
    source: Literal["interactive", "rpc", "extension"]
    streamingBehavior: NotRequired[Literal["steer", "followUp"]]


class InputChange(TypedDict, total=False):
    action: Literal["continue", "transform", "handled"]
    text: str
    images: list[Image]


class StartEvent(TypedDict):
    prompt: str
    systemPrompt: str
    messageType: Literal["user", "custom"]


class StartChange(TypedDict, total=False):
    systemPrompt: str
    message: Json  # customType, content, and perhaps display and details


class Conversation(TypedDict):
    messages: list[Message]


class ToolCallEvent(TypedDict):
    toolCallId: str
    toolName: str
    input: Json


class Verdict(TypedDict, total=False):
    block: bool
    reason: str
    input: Json


class ToolResultEvent(ToolCallEvent):
    content: list[Text | Image]
    details: NotRequired[Any]
    isError: bool


class ResultChange(TypedDict, total=False):
    content: list[Text | Image]
    details: Any
    isError: bool
    usage: Json


# The same, to check at run time, in the form that `faults` takes. What other handlers return is ignored.
BLOCKS = [{"type": str, "text": str, "data": str, "mimeType": str, "!": ["type"]}]
RESULT: Json = {"content": BLOCKS, "details": None, "structuredContent": None, "isError": bool, "usage": dict}
RESULT |= {"terminate": bool}
_MESSAGE = {"role": str, "!": ["role"]}
_SUMMARY = {"summary": str, "firstKeptEntryId": str, "!": ["summary"]}
CHANGES: dict[HookName, Json] = {
    "input": {"action": str, "text": str, "images": BLOCKS},
    "before_agent_start": {"systemPrompt": str, "message": {"customType": str, "!": ["customType", "content"]}},
    "context": {"messages": [_MESSAGE]},
    "before_provider_headers": {"headers": {"*": (str, type(None))}},
    "before_provider_request": {"payload": dict},
    "message_end": {"message": _MESSAGE},
    "tool_call": {"block": bool, "reason": str, "input": dict},
    "tool_result": RESULT,
    "user_bash": {"result": {"output": str, "!": ["output", "exitCode"]}},
    "project_trust": {"trusted": str, "remember": bool},
    "resources_discover": {"skillPaths": [str], "promptPaths": [str]},
    "session_before_switch": {"cancel": bool},
    "session_before_fork": {"cancel": bool},
    "session_before_compact": {"cancel": bool, "compaction": _SUMMARY},
    "session_before_tree": {"cancel": bool, "summary": _SUMMARY},
}
