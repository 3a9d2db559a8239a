"""What the loop asks of a model, whichever API it speaks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Literal, NotRequired, TypedDict

from tinny.base.record import Record
from tinny.pie.messages import Json, ModelMessage, ThinkingLevel, ToolDeclaration


class Model(TypedDict):
    """As in Pi's catalog and in `models.json`."""

    id: str
    name: str
    api: str
    provider: str
    baseUrl: str
    reasoning: bool
    input: list[Literal["text", "image"]]
    cost: Json  # dollars for a million tokens
    contextWindow: int
    maxTokens: int
    thinkingLevelMap: NotRequired[dict[str, str | None]]
    headers: NotRequired[dict[str, str]]
    compat: NotRequired[Json]
    samplingParams: NotRequired[Json]
    samplingParamsByThinkingLevel: NotRequired[dict[str, Json]]


class Access(Record):
    """What a request to one provider carries."""

    key: str | None = None
    is_login: bool = False  # `key` is a subscription's access token
    headers: Mapping[str, str] = {}
    base_url: str | None = None  # in place of the model's
    env: Mapping[str, str] = {}  # the provider's own variables, over the process's


class Request(Record):
    model: Model
    access: Access
    system: str
    messages: Sequence[ModelMessage]  # never changed once sent, so their encoding can be kept by identity
    tools: Sequence[ToolDeclaration] = ()
    thinking: ThinkingLevel = "off"
    thinking_budgets: Mapping[str, int] = {}  # the setting `thinkingBudgets`
    max_tokens: int | None = None
    session_id: str | None = None  # for prompt caching
    idle_seconds: float = 300  # with no event for this long, keep-alives aside, the request fails
    on_payload: Callable[[Json], Awaitable[Json]] | None = None  # may replace the body
    on_response: Callable[[int, Mapping[str, str]], None] | None = None  # is told the status and the headers
    on_event: Callable[[Json], None] | None = None  # is told each event of the stream, as it came


class Failure(Record):
    """Why a reply has the stop reason `error`."""

    retry: bool = False
    retry_after: float | None = None  # seconds, if the server said
    overflow: bool = False  # the context is too long
