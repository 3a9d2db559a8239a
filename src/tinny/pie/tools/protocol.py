"""What a tool is. Built-in tools, extensions' and MCP servers' are all this one value."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NotRequired, TypedDict

from tinny.base.record import Record
from tinny.pie.messages import Image, Json, Text, ToolDeclaration, text_block


class ToolResult(TypedDict):
    content: list[Text | Image]
    details: NotRequired[Any]
    structuredContent: NotRequired[Any]  # for programs; the model is not shown it
    isError: NotRequired[bool]  # a failure that has more to say than a `ToolError` can
    usage: NotRequired[Json]  # of the models that the tool itself asked
    terminate: NotRequired[bool]  # if all of a reply's calls say so, the model is not asked again


def text_result(text: str, details: Json | None = None) -> ToolResult:
    return {"content": [text_block(text)], "details": details} if details else {"content": [text_block(text)]}


class ToolError(Exception):
    """The call failed, and the model is told this."""


class Call(Record):
    id: str
    arguments: Json  # checked against the tool's schema
    cwd: str
    env: Mapping[str, str]  # the `PI_*` variables for commands
    update: Callable[[ToolResult], None]  # reports a partial result


class Tool(Record):
    """Aborting cancels `run`, which ends whatever it started. The model is told the cancellation's text, if any."""

    declaration: ToolDeclaration
    run: Callable[[Call], Awaitable[ToolResult]]
    snippet: str = ""  # its line in the system prompt
    guidelines: tuple[str, ...] = ()
    prepare: Callable[[Json], Json] | None = None  # mends arguments before they are checked
    sequential: bool = False  # a turn that calls it runs its calls one after another
