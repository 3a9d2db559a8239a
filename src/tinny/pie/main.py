"""The `pie` program: reads its arguments, picks a mode, and turns a problem into an exit status."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from tinny import __version__
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say

if TYPE_CHECKING:
    from tinny.pie.arguments import Arguments

_PACKAGE_COMMANDS = ("install", "remove", "uninstall", "update", "list")
_MAX_PIPED = 64 << 20
_ONLY_IN_PI = {
    "auth": "run `pi auth`, whose logins pie uses, or save an API key with /login",
    "config": "run `pi config`, or edit settings.json",
}


def main(words: Sequence[str] | None = None) -> NoReturn:
    gc.set_threshold(200_000)  # imports and sessions make many objects and no garbage
    try:
        status = _run(sys.argv[1:] if words is None else words)
    except Problem as problem:
        say(f"{problem.message}\n  fix: {problem.fix}")
        status = problem.status
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # spares the collection at exit
    sys.exit(status)


def _run(words: Sequence[str]) -> int:
    if words and words[0] == "mcp":
        from tinny.pie.mcp.commands import run as run_mcp

        return run_mcp(words)
    if words and words[0] in _PACKAGE_COMMANDS:
        from tinny.pie.packages.commands import run as run_packages

        return run_packages(words)
    if words and (fix := _ONLY_IN_PI.get(words[0])):  # which would otherwise go to the model as a prompt
        raise Problem("usage", f"pie has no `{words[0]}` command", fix=fix, status=BAD_INPUT)
    from tinny.pie.arguments import parse

    arguments = parse(words)
    flags = arguments.flags
    if "--version" in flags:
        print(__version__)
        return 0
    os.environ.update(AI_AGENT="pi", PI_CODING_AGENT="true")  # tools that adapt to Pi look for these
    if folder := arguments.options.agent_dir:
        os.environ["PI_CODING_AGENT_DIR"] = os.path.abspath(os.path.expanduser(folder))  # for the commands, too
    if flags.keys() & {"--help", "--list-models", "--export"}:
        print(_export(arguments) if "--export" in flags and "--help" not in flags else _listing(arguments))
        return 0
    mode = flags.get("--mode", "text")
    if mode == "text" and "--print" not in flags and os.isatty(0) and os.isatty(1):
        from tinny.pie.modes.terminal import run_terminal

        return run_terminal(arguments)
    if "--resume" in flags:
        message = "--resume shows a list, so it needs a terminal and cannot go with -p or --mode"
        raise Problem("usage", message, fix="use --continue or --session", status=BAD_INPUT)
    import asyncio

    return asyncio.run(_headless(arguments, mode, "" if mode == "rpc" else _piped()))


def _export(arguments: Arguments) -> str:
    from tinny.pie.session.export import export_html
    from tinny.pie.session.file import Session

    source, target = os.path.expanduser(arguments.flags["--export"]), next(iter(arguments.prompts), None)
    for warning in (session := Session.read(source)).warnings:
        say(warning)
    return f"Exported to: {export_html(session, target, source)}"


def _listing(arguments: Arguments) -> str:
    import asyncio

    from tinny.pie.arguments import help_text
    from tinny.pie.context.settings import default_agent_dir
    from tinny.pie.extensions.preview import preview
    from tinny.pie.models.listing import model_table
    from tinny.pie.models.registry import Registry

    flags, providers = asyncio.run(preview(arguments.options))
    if "--help" in arguments.flags:
        return help_text(flags)
    registry = Registry(default_agent_dir())
    registry.extend(providers)
    return model_table(registry.available(), arguments.flags["--list-models"])


def _piped() -> str:
    from tinny.base.files import as_text

    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(_MAX_PIPED + 1)
    if len(data) > _MAX_PIPED:
        message = f"stdin is larger than the limit of {_MAX_PIPED >> 20} MiB"
        raise Problem(
            "prompt_too_large", message, fix="save it in a file, and name that in the prompt", status=BAD_INPUT
        )
    return as_text(data, "stdin").strip()


async def _headless(arguments: Arguments, mode: str, piped: str) -> int:
    import asyncio

    from tinny.pie.agent.agent import Agent
    from tinny.pie.hooks import Hooks
    from tinny.pie.modes.wire import Ending

    async def serving() -> int:
        from tinny.pie.modes.rpc import Client, serve

        client = Client(ending)
        async with Agent(arguments.options, client.hooks) as agent:
            return await serve(agent, client)

    async def answering() -> int:
        from tinny.pie.modes.printing import answer

        async with Agent(arguments.options, Hooks("json" if mode == "json" else "print")) as agent:
            return await answer(
                agent, arguments.knowing(agent.hooks.flags), piped, ending.output, events=mode == "json"
            )

    ending = Ending()
    work = asyncio.ensure_future(serving() if mode == "rpc" else answering())
    ending.status.add_done_callback(lambda _: work.cancel())  # also while an extension is still starting
    try:
        await asyncio.wait([work])
        return ending.status.result() if ending.status.done() else work.result()
    finally:
        ending.output.flush()
