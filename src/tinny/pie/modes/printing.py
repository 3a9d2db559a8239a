"""`-p` and `--mode json`: answer the prompts on the command line, then exit."""

from __future__ import annotations

import os

from tinny.base.problem import BAD_INPUT, GENERAL, Problem
from tinny.base.text import printable, say
from tinny.pie.agent.agent import Agent
from tinny.pie.arguments import Arguments
from tinny.pie.messages import Image
from tinny.pie.modes.wire import Output


async def answer(agent: Agent, arguments: Arguments, piped: str, output: Output, *, events: bool) -> int:
    attached, images = attachments(agent, arguments.files)
    first, *later = arguments.prompts or [""]
    first = "".join((piped, "\n\n" if piped and (attached or first) else "", attached, first))
    if not first and not later:
        raise Problem("usage", "there is no prompt", fix="give one as an argument or on stdin", status=BAD_INPUT)
    if events:
        output.send(agent.session.header)
        agent.subscribe(output.send_event)
    reply = None
    for index, prompt in enumerate([first, *later]):
        reply = await agent.prompt(prompt, () if index else images)
        if agent.failure:
            break  # the later prompts count on this one's work
    if reply and not events and reply["stopReason"] not in ("error", "aborted"):
        text = "".join(f"{block['text']}\n" for block in reply["content"] if block["type"] == "text")
        output.write("\n".join(map(printable, text.expandtabs().split("\n"))) if output.is_terminal else text)
    if agent.failure:
        output.flush()
        say(agent.failure)
    return GENERAL if agent.failure else 0


def attachments(agent: Agent, paths: list[str]) -> tuple[str, list[Image]]:
    if not paths:
        return "", []
    from tinny.pie.context.attachments import attach_files

    return attach_files(paths, os.getcwd(), agent.settings["images.autoResize"])
