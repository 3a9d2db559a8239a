"""Where pie goes when it is started on a terminal with no mode: it opens the window, then the agent."""

from __future__ import annotations

import asyncio
import os
import signal

from tinny.base.text import printable
from tinny.pie.arguments import Arguments
from tinny.pie.modes.printing import attachments
from tinny.pie.tui.controls import Controls
from tinny.pie.tui.display import Display
from tinny.pie.tui.prints import prints_to
from tinny.pie.tui.sending import send

LAST_LINES = 500  # of the transcript, left on the terminal


def run_terminal(arguments: Arguments) -> int:
    return asyncio.run(_run(arguments))


async def _run(arguments: Arguments) -> int:
    display, status = Display(arguments), 0
    controls = Controls(display)

    def end(number: int) -> None:
        nonlocal status
        status = 128 + number
        display.quit()

    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, end, number)
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: None)  # meant for the external editor
    work = asyncio.create_task(_work(display, controls, arguments))  # as a rule, it is open by the first frame
    window = asyncio.create_task(display.window.run(controls))
    ended = asyncio.create_task(display.ended.wait())
    with prints_to(display.notify):
        await asyncio.wait([work, window, ended], return_when=asyncio.FIRST_COMPLETED)
        work.cancel()
        await asyncio.wait([work])
    try:
        display.window.close()
        await window
        if work.cancelled() and controls.ready.is_set():
            _leave_transcript(display)
    except (EOFError, OSError):  # the terminal is gone, and what is left for it must not fail at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if not work.cancelled():
        work.result()
    return status


async def _work(display: Display, controls: Controls, arguments: Arguments) -> None:
    display.set_title(f"pie · {os.path.basename(os.getcwd())}")
    async with display.agent:
        try:
            await display.window.painted()
            display.change_look(rich=True)
            from tinny.pie.tui.commands.project import ask_trust

            await ask_trust(display)
            controls.ready.set()
            arguments = arguments.knowing(display.agent.hooks.flags)
            controls.start(lambda: _send_arguments(display, arguments))
            await asyncio.Future()
        finally:
            for task in controls.tasks:
                task.cancel()


async def _send_arguments(display: Display, arguments: Arguments) -> None:
    if "--resume" in arguments.flags:  # first, so that the prompts go to the session that is picked
        from tinny.pie.tui.commands.resume import pick_session

        if not await pick_session(display):
            display.quit()
            return
    if not (arguments.prompts or arguments.files):
        return
    attached, images = attachments(display.agent, arguments.files)
    first, *later = arguments.prompts or [""]
    await send(display, attached + first, "followUp", images)
    for prompt in later:
        await send(display, prompt, "followUp")


def _leave_transcript(display: Display) -> None:
    view, session = display.viewport, display.agent.session
    whole = display.agent.settings.get("fullscreenExitOutput") != "resume-hint" and display.agent.messages
    lines = [view.line(place) for place in view.last(LAST_LINES)] if whole else []
    if session.path and os.path.exists(session.path):
        lines += [[], [("class:dim", " To go on: "), ("", f"tinny pie --session {printable(session.id)}")]]
    display.window.print(lines)
