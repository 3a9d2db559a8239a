"""Run shell commands, for the model and for the user."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Mapping

from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json, text_block
from tinny.pie.tools.output import Output
from tinny.pie.tools.process import run_process
from tinny.pie.tools.protocol import Call, ToolError, ToolResult

SESSION_VARIABLES = ("PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL")
UPDATE_SECONDS = 0.1
MAX_TIMEOUT = 2_147_483
CONTROLS = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)|[\x00-\x08\x0b-\x1f]"
UNFINISHED_CONTROL = r"\x1b(?:\[[0-?]{0,64}|\][^\a\x1b]{0,512})?\Z"


async def bash(settings: Settings, call: Call) -> ToolResult:
    seconds = call.arguments.get("timeout", settings["shellTimeoutSeconds"] or MAX_TIMEOUT)
    if not 0 < seconds <= MAX_TIMEOUT:
        raise ToolError(f"The timeout must be more than 0 and at most {MAX_TIMEOUT} seconds")
    loop, output, started = asyncio.get_running_loop(), Output(), time.monotonic()
    timer: asyncio.TimerHandle | None = None
    due = 0.0

    def update() -> None:
        nonlocal timer, due
        timer, due, cut = None, loop.time() + UPDATE_SECONDS, output.cut()
        call.update({"content": [text_block(cut["content"])], "details": _details(cut, output)})

    def on_output(data: bytes) -> None:
        nonlocal timer
        output.add(output.decode(data))
        if timer is None and loop.time() >= due:
            update()
        elif timer is None:
            timer = loop.call_at(due, update)

    call.update({"content": []})
    status, aborted = None, False
    try:
        status = await _run(settings, call.arguments["command"], call.cwd, call.env, on_output, seconds)
    except TimeoutError:
        pass
    except asyncio.CancelledError:
        aborted = True
    finally:
        output.add(output.decode(b""))
        output.close()
        if timer:
            timer.cancel()
            update()
    cut = output.cut()
    text = cut["content"] + (f"\n\n{output.notice(cut)}" if cut["truncated"] else "")
    if aborted:
        raise asyncio.CancelledError(f"{text}\n\nCommand aborted".lstrip("\n"))
    if status is None:
        raise ToolError(f"{text}\n\nCommand timed out after {seconds} seconds".lstrip("\n"))
    text = (text or "(no output)") + (f"\n\nCommand exited with code {status}" if status else "")
    facts = {"output": cut["content"], "truncated": cut["truncated"], "exit_code": status}
    facts["wall_time_seconds"] = round(time.monotonic() - started, 1)
    result: ToolResult = {"content": [text_block(text)], "structuredContent": facts}
    if cut["truncated"]:
        result["details"] = _details(cut, output)
    if path := output.file.get("fullOutputPath"):
        facts["full_output_path"] = path
    if status:
        result["isError"] = True
    return result


async def run_user_command(
    settings: Settings, command: str, cwd: str, on_text: Callable[[str], None] = lambda text: None
) -> Json:
    """The result of RPC's `bash`, as plain text. Cancelling it ends the command, and it returns what there was."""
    output, held = Output(), ""
    result: Json = {"cancelled": False}

    def on_output(data: bytes) -> None:
        nonlocal held
        text = held + output.decode(data)
        end = match.start() if data and (match := re.search(UNFINISHED_CONTROL, text)) else len(text)
        text, held = re.sub(CONTROLS, "", text[:end]), text[end:]
        if text:
            output.add(text)
            on_text(text)

    seconds = settings["shellTimeoutSeconds"] or None
    try:
        result["exitCode"] = await _run(settings, command, cwd, {}, on_output, seconds)
    except asyncio.CancelledError:
        result["cancelled"] = True
    except TimeoutError:
        result["cancelled"] = True
        on_output(f"\nCommand timed out after {seconds} seconds".encode())
    finally:
        on_output(b"")
        output.close()
    cut = output.cut()
    return {"output": cut["content"], **result, "truncated": cut["truncated"], **output.file}


def _details(cut: Json, output: Output) -> Json:
    return {"truncation": cut, **output.file} if cut["truncated"] else {}


async def _run(
    settings: Settings,
    command: str,
    cwd: str,
    session: Mapping[str, str],
    on_output: Callable[[bytes], None],
    seconds: float | None,
) -> int:
    env = {name: value for name, value in os.environ.items() if name not in SESSION_VARIABLES} | dict(session)
    path, own = env.get("PATH", os.defpath), os.path.join(settings.agent_dir, "bin")
    env["PATH"] = path if own in path.split(":") else f"{own}:{path}"
    shell = os.path.expanduser(settings.get("shellPath", "")) or ("/bin/bash" if os.path.exists("/bin/bash") else None)
    if shell is None:
        import shutil

        shell = shutil.which("bash") or "sh"
    if prefix := settings.get("shellCommandPrefix"):
        command = f"{prefix}\n{command}"
    return await run_process([shell, "-c", command], cwd, env, on_output, seconds)
