"""What becomes of text that the user sends: a slash command, a `!command`, or a message to the agent."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tinny.base.problem import Problem
from tinny.base.text import did_you_mean
from tinny.pie.agent.agent import Behavior
from tinny.pie.events import Event
from tinny.pie.messages import Image
from tinny.pie.tui.calls import Call
from tinny.pie.tui.display import Display

_LIVE_CHARACTERS = 50_000


async def send(display: Display, text: str, behavior: Behavior, images: Sequence[Image] = ()) -> None:
    agent, word = display.agent, next(iter(text.split(None, 1)), "")
    if word.startswith("/") and (command := display.built_in_commands().get(word[1:])):
        await command.run(display, text[len(word) :].strip())
    elif text.startswith("!") and text.lstrip("!").strip():
        await _run_in_shell(display, text)
    else:
        try:
            _refuse_mistyped(display, text)
            if not agent.command_in(text) and not agent.compactor.idle.is_set() and not agent.is_running:
                display.notify("It will be sent once the summary is written")
                await agent.compactor.idle.wait()
            await agent.submit(text, images, behavior)
        except BaseException:
            if not agent.command_in(text):
                display.set_editor_text("\n\n".join(filter(None, [text, display.prompt.text])))
            raise


def _refuse_mistyped(display: Display, text: str) -> None:
    """A lone word that is nearly a command would cost a request."""
    if text.startswith("/") and text[1:].isalpha() and not os.path.exists(text):
        names = [*display.built_in_commands(), *(one["name"] for one in display.agent.commands())]
        if text[1:] not in names and (hint := did_you_mean(text, [f"/{name}" for name in names])):
            raise Problem("unknown_command", f"there is no command {text}{hint}", fix="type / to see them all")


async def _run_in_shell(display: Display, text: str) -> None:
    mark = "!!" if text.startswith("!!") else "!"
    command = text.removeprefix(mark).strip()
    call = Call(mark, {"command": command})
    label = str(id(call))

    def show(event: Event) -> None:
        if event["type"] == "bash_execution_update" and event.get("id") == label:
            call.show({"content": (call.text + event["delta"])[-_LIVE_CHARACTERS:]}, "running")

    display.transcript.blocks.append(call)
    display.window.refresh(0)
    unsubscribe = display.agent.subscribe(show)
    try:
        call.end_command(await display.agent.shell.run(command, mark == "!!" or None, label))
    finally:
        unsubscribe()
        if call.state == "running":
            call.end_command({"output": call.text, "cancelled": True})
