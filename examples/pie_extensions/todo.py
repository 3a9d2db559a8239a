"""A to-do list for the model. Each result carries the whole list, so forks and /tree find it as it was there."""

from typing import Annotated, Literal

from tinny.pie.extensions.api import Json, Pie, ToolError, ToolResult, text_result


def setup(pie: Pie) -> None:
    def current() -> list[Json]:
        for entry in reversed(pie.branch()):
            message = entry.get("message", {})
            if message.get("toolName") == "todo" and not message["isError"]:
                return list(message["details"]["items"])
        return []

    def lines(items: list[Json]) -> list[str]:
        return [f"{number}. [{'x' if item['done'] else ' '}] {item['text']}" for number, item in enumerate(items, 1)]

    # Sequential, so that each call of a turn finds the result of the one before it.
    @pie.tool(sequential=True)
    def todo(
        action: Literal["list", "add", "done"],
        text: Annotated[str, "What to add"] = "",
        number: Annotated[int, "Which item is done"] = 0,
    ) -> ToolResult:
        """Keep a list of the steps of a long task."""
        items = current()
        if action == "add":
            if not text.strip():
                raise ToolError("Give the text to add.")
            items.append({"text": text, "done": False})
        elif action == "done":
            if not 1 <= number <= len(items):
                raise ToolError(f"There is no item {number}.")
            items[number - 1] = {**items[number - 1], "done": True}
        return text_result("\n".join(lines(items)) or "The list is empty.", {"items": items})

    def show(_: Json) -> None:
        pie.ui.set_widget("todo", lines(current()) or None)

    for event in ("session_start", "session_tree", "turn_end"):
        pie.on(event)(show)

    @pie.command("todos")
    def todos(_: str) -> None:
        """Show the to-do list"""
        pie.ui.notify("\n".join(lines(current())) or "The list is empty.")
