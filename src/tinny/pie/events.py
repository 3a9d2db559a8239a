"""The one stream of events that every mode consumes, in the shapes of Pi's JSON mode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NotRequired, TypedDict

from tinny.pie.messages import AssistantMessage, Json, Message, ThinkingLevel, ToolResultMessage, Usage
from tinny.pie.tools.protocol import ToolResult

CompactionReason = Literal["manual", "threshold", "overflow"]


class Bare(TypedDict):
    type: Literal["agent_start", "turn_start", "summarization_retry_finished"]


class AgentEnd(TypedDict):
    type: Literal["agent_end"]
    messages: list[Message]
    willRetry: bool


class AgentSettled(TypedDict):
    """Nothing more follows by itself: no retry, compaction or queued message."""

    type: Literal["agent_settled"]
    aborted: bool


class TurnEnd(TypedDict):
    type: Literal["turn_end"]
    message: AssistantMessage
    toolResults: list[ToolResultMessage]


class MessageEdge(TypedDict):
    type: Literal["message_start", "message_end"]
    message: Message


class MessageUpdate(TypedDict):
    type: Literal["message_update"]
    usage: Usage
    assistantMessageEvent: Json


class ToolStart(TypedDict):
    type: Literal["tool_execution_start"]
    toolCallId: str
    toolName: str
    args: Json


class ToolUpdate(TypedDict):
    type: Literal["tool_execution_update"]
    toolCallId: str
    toolName: str
    args: Json
    partialResult: ToolResult


class ToolEnd(TypedDict):
    type: Literal["tool_execution_end"]
    toolCallId: str
    toolName: str
    result: ToolResult
    isError: bool
    durationMs: NotRequired[int]


class QueueUpdate(TypedDict):
    type: Literal["queue_update"]
    steering: list[str]
    followUp: list[str]


class EntryAppended(TypedDict):
    type: Literal["entry_appended"]
    entry: Json


class NameChanged(TypedDict):
    type: Literal["session_info_changed"]
    name: NotRequired[str]


class ThinkingChanged(TypedDict):
    type: Literal["thinking_level_changed"]
    level: ThinkingLevel


class CompactionStart(TypedDict):
    type: Literal["compaction_start"]
    reason: CompactionReason


class CompactionEnd(TypedDict):
    type: Literal["compaction_end"]
    reason: CompactionReason
    result: NotRequired[Json]
    aborted: bool
    willRetry: bool
    errorMessage: NotRequired[str]


class RetryStart(TypedDict):
    type: Literal["auto_retry_start", "summarization_retry_scheduled"]
    attempt: int
    maxAttempts: int
    delayMs: int
    errorMessage: str


class RetryEnd(TypedDict):
    type: Literal["auto_retry_end"]
    success: bool
    attempt: int
    finalError: NotRequired[str]


class SummaryAttempt(TypedDict):
    type: Literal["summarization_retry_attempt_start"]
    source: Literal["compaction", "branchSummary"]
    reason: NotRequired[CompactionReason]


class BashUpdate(TypedDict):
    type: Literal["bash_execution_update"]
    id: NotRequired[str]
    delta: str


class ExtensionError(TypedDict):
    type: Literal["extension_error"]
    extensionPath: str
    event: str
    error: str


Event = (
    Bare
    | AgentEnd
    | AgentSettled
    | TurnEnd
    | MessageEdge
    | MessageUpdate
    | ToolStart
    | ToolUpdate
    | ToolEnd
    | QueueUpdate
    | EntryAppended
    | NameChanged
    | ThinkingChanged
    | CompactionStart
    | CompactionEnd
    | RetryStart
    | RetryEnd
    | SummaryAttempt
    | BashUpdate
    | ExtensionError
)
Emit = Callable[[Event], None]
