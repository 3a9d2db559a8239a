"""What a Python extension imports. Its `setup(pie)` is given a `Pie`."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, TypeVar, cast, overload

from tinny.pie.extensions import shapes
from tinny.pie.extensions.actions import Actions, custom_message, plain
from tinny.pie.extensions.calling import called, checked
from tinny.pie.extensions.port import Port
from tinny.pie.extensions.shapes import (
    Conversation,
    InputChange,
    InputEvent,
    ResultChange,
    StartChange,
    StartEvent,
    ToolCallEvent,
    ToolResultEvent,
    Verdict,
)
from tinny.pie.extensions.signatures import call_parameter, parameters_of
from tinny.pie.hooks import Flag, HookName, require_event
from tinny.pie.messages import Json, text_block, text_of
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult, text_result

__all__ = [
    "Call",
    "Conversation",
    "InputChange",
    "InputEvent",
    "Json",
    "Pie",
    "ResultChange",
    "StartChange",
    "StartEvent",
    "ToolCallEvent",
    "ToolError",
    "ToolResult",
    "ToolResultEvent",
    "Verdict",
    "text_block",
    "text_of",
    "text_result",
]

E = TypeVar("E")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., object])
Handling = Callable[[Callable[[E], R | Awaitable[R | None] | None]], object]


class Pie(Actions):
    """The functions that it is given can be plain or async. They run on pie's loop, so slow ones should be async."""

    def __init__(self, port: Port) -> None:
        super().__init__(port.agent)
        self._port = port

    @overload
    def on(self, name: Literal["input"]) -> Handling[InputEvent, InputChange]: ...
    @overload
    def on(self, name: Literal["before_agent_start"]) -> Handling[StartEvent, StartChange]: ...
    @overload
    def on(self, name: Literal["context"]) -> Handling[Conversation, Conversation]: ...
    @overload
    def on(self, name: Literal["tool_call"]) -> Handling[ToolCallEvent, Verdict]: ...
    @overload
    def on(self, name: Literal["tool_result"]) -> Handling[ToolResultEvent, ResultChange]: ...
    @overload
    def on(self, name: HookName) -> Handling[Any, Any]: ...
    def on(self, name: HookName) -> Handling[Any, Any]:
        """Handle an event. The handler returns the fields that it changes, or nothing."""
        require_event(name)

        def register(function: F) -> F:
            async def handler(event: Json) -> Json | None:
                change = await called(function, event)
                if change is None or name not in shapes.CHANGES:
                    return None
                return _added_to(event, checked(change, shapes.CHANGES[name], event))

            self._port.on(name, handler)
            return function

        return register

    def tool(
        self,
        name: str | None = None,
        *,
        description: str | None = None,
        parameters: Json | None = None,
        guidelines: Sequence[str] = (),
        sequential: bool = False,
    ) -> Callable[[F], F]:
        """The function's name, docstring and annotations describe it. It returns a text or a `ToolResult`."""
        if callable(name):
            raise TypeError("write @pie.tool(), with the brackets")

        def register(function: F) -> F:
            own, text = call_parameter(function), description or inspect.getdoc(function) or ""

            async def run(call: Call) -> ToolResult:
                result = await called(function, **(call.arguments | ({own: call} if own else {})))
                if result is None or isinstance(result, str):
                    return text_result(result or "Done")
                return cast(ToolResult, checked(result, {**shapes.RESULT, "!": ["content"]}))

            title, schema = name or function.__name__, plain(parameters or parameters_of(function))
            if not (title.isascii() and title.replace("_", "").replace("-", "").isalnum() and len(title) <= 64):
                raise ValueError(f"models refuse the tool name {title!r}: use up to 64 letters, digits, _ and -")
            declaration: Any = {"name": title, "description": text, "parameters": schema}
            self._port.add_tool(Tool(declaration, run, _summary(text), tuple(guidelines), sequential=sequential))
            return function

        return register

    def command(self, name: str, description: str | None = None) -> Callable[[F], F]:
        """`/name text` calls the function with the text."""

        def register(function: F) -> F:
            purpose = description or _summary(inspect.getdoc(function))
            self._port.add_command(name.removeprefix("/"), purpose, lambda text: called(function, text))
            return function

        return register

    def shortcut(self, key: str, description: str | None = None) -> Callable[[F], F]:
        """A key of the terminal UI, spelled as in keybindings.json."""

        def register(function: F) -> F:
            self._port.add_shortcut(key, description or _summary(inspect.getdoc(function)), lambda: called(function))
            return function

        return register

    def add_flag(self, name: str, description: str = "", default: bool | str = False) -> None:
        """An option of pie's command line, which `flag(name)` reads. If `default` is a text, it takes a value."""
        self._port.add_flag(name.removeprefix("--"), Flag(description, isinstance(default, str), default))

    def add_provider(self, name: str, config: Json) -> None:
        """`config` is a provider as in models.json."""
        self._port.add_provider(name, plain(config))

    def remove_provider(self, name: str) -> None:
        self._port.remove_provider(name)

    async def exec(self, *argv: str, cwd: str | None = None, timeout: float | None = None) -> tuple[int, str]:
        """A program's exit status, and its output with its errors. An abort or the timeout kills it."""
        from tinny.pie.tools.process import run_process

        output = bytearray()
        status = await run_process(argv, cwd or self.cwd, None, output.extend, timeout)
        return status, output.decode(errors="replace")


def _summary(text: str | None) -> str:
    return (text or "").partition("\n")[0]


def _added_to(event: Json, change: Json) -> Json:
    """Some changes join those of earlier handlers, where most replace them."""
    if event["type"] == "resources_discover":
        return {name: event[name] + paths for name, paths in change.items()}
    if event["type"] == "before_agent_start" and (given := change.pop("message", None)):
        message = custom_message(
            given["customType"], given["content"], given.get("display", True), given.get("details")
        )
        return change | {"messages": [*event["messages"], message]}
    if event["type"] == "user_bash" and "result" in change:
        return {"result": {"cancelled": False, "truncated": False, **change["result"]}}
    return change
