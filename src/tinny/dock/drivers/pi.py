"""The driver of pie and of the real Pi, which take the same command line and speak the same protocol."""

from __future__ import annotations

import os
import re

from tinny.base.files import read_bytes
from tinny.base.problem import BAD_INPUT, NOT_FOUND, Problem
from tinny.base.text import did_you_mean, printable
from tinny.dock.drivers.fields import table_at, tables_at, text_at
from tinny.dock.drivers.pi_rpc import PiProcess
from tinny.dock.drivers.protocol import Diagnostic, Exited, Ready, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.api.box import Box
    from tinny.dock.drivers.protocol import Emit, Setup

_BUILT_IN = {"read", "bash", "edit", "write", "grep", "find", "ls"}
_SESSION_FILE = r"[\w.-]{1,60}?_([\w.-]{1,150})\.jsonl"  # the time, and the session's id
_MAX_SESSION_BYTES = 1 << 30
_PUT_SECONDS = 120
# RPC has no command that lists the tools, so an extension adds one.
_LIST_TOOLS = "tinny-dock-tools"
_LISTERS = {
    "pie": (
        "tools.py",
        f"def setup(pie):\n    pie.command({_LIST_TOOLS!r})("
        "lambda _: pie.ui.notify(' '.join(tool['name'] for tool in pie.all_tools())))\n",
    ),
    "pi": (
        "tools.js",
        f"export default (pi) => pi.registerCommand({_LIST_TOOLS!r}, {{ handler: async (_, context) => "
        "context.ui.notify(pi.getAllTools().map((tool) => tool.name).join(' ')) });\n",
    ),
}


class PiDriver:
    def __init__(self, box: Box, setup: Setup, emit: Emit) -> None:
        self._box, self._setup, self._emit = box, setup, emit
        self._pi: PiProcess
        self._closed = False
        # An MCP server's come only once it has answered.
        self._unsure = [name for name in setup.tools or () if name not in _BUILT_IN and not name.startswith("mcp__")]

    def start(self) -> Ready:
        state = self._launch(self._words(), list(self._setup.flags))
        model = self._checked_model(_model_name(table_at(state, "model")))
        if self._unsure:
            self._pi.call("prompt", message=f"/{_LIST_TOOLS}")
            if missing := [name for name in self._unsure if name not in self._pi.notice.split()]:
                fix = "name built-in tools, or those of an installed extension"
                raise Problem("tools_not_found", f"tools not found: {', '.join(missing)}", fix=fix, status=BAD_INPUT)
        self._pi.is_ready = True
        for warning in self._pi.warnings:
            self._emit(Diagnostic(warning))
        if self._pi.process.reason:
            self._emit(Exited(self._pi.process.reason))
        return Ready(model, self._on_the_host(text_at(state, "sessionFile")))

    def prompt(self, text: str) -> Result:
        return self._pi.prompt(text)

    def compact(self, instructions: str) -> None:
        self._pi.call("compact", **({"customInstructions": instructions} if instructions else {}))

    def abort(self) -> None:
        if hasattr(self, "_pi"):
            self._pi.process.send({"type": "abort"})

    def answer(self, question: str, answer: str | None) -> None:
        self._pi.answer(question, answer)

    def close(self) -> None:
        self._closed = True
        if hasattr(self, "_pi"):
            self._pi.process.close()

    def _words(self) -> list[str]:
        setup, words = self._setup, ["--mode", "rpc", "--approve"]
        if found := re.fullmatch(_SESSION_FILE, os.path.basename(setup.session or "")):
            words += ["--session-id", found[1]]  # a path would differ in the box, and need not exist yet
        elif setup.fork:
            if (session := read_bytes(setup.fork, _MAX_SESSION_BYTES)) is None:
                message = f"there is no session {printable(setup.fork)}"
                raise Problem("session_not_found", message, fix="name a session's file", status=NOT_FOUND)
            words += ["--fork", self._put("session.jsonl", session)]
        words += ["--model", setup.model] if setup.model else []
        words += ["--thinking", setup.thinking] if setup.thinking else []
        if setup.system_prompt:
            words += ["--system-prompt", self._put("system.md", setup.system_prompt.encode())]
        if setup.tools is not None:
            words += ["--tools", ",".join(setup.tools)] if setup.tools else ["--no-tools"]
        if self._unsure:
            name, source = _LISTERS[setup.agent]
            words += ["--extension", self._put(name, source.encode())]
        return [*words, *setup.arguments]

    def _put(self, name: str, content: bytes) -> str:
        path = f"/tmp/tinny-dock-{os.urandom(6).hex()}-{name}"
        if self._box.run(["sh", "-c", 'cat > "$0"', path], input=content, timeout=_PUT_SECONDS).returncode:
            raise Problem("box_full", f"cannot write {path} in the box", fix="make room in the box's /tmp")
        return path

    def _launch(self, words: list[str], flags: list[str]) -> dict[str, Any]:
        """Both refuse a flag that no extension takes, where a resident is to run without it."""
        while True:
            session = self._box.session()
            session.env.update(self._setup.env)
            argv = self._box.agent_command(*words, *(f"--{flag}" for flag in flags))
            self._pi = PiProcess(session, argv, self._emit)
            if self._closed:
                self._pi.process.close()
            try:
                return self._pi.call("get_state")
            except Problem:
                complaints = re.findall(
                    r"(?im)^.*(?:unknown options?|(?:needs|requires) a value).*$", self._pi.process.errors
                )
                named = re.findall(r"--([\w.-]*\w)", re.sub(r"\(did you mean .*", "", "\n".join(complaints)))
                if not (refused := [flag for flag in flags if flag.partition("=")[0] in named]):
                    raise
            for flag in refused:
                flags.remove(flag)
                self._emit(Diagnostic(f"--{flag} is not applied: no extension defines it, or it needs a value"))

    def _checked_model(self, chosen: str) -> str:
        """Both take a part of a name, or a made-up id, and would fail only at the first prompt."""
        usable = [_model_name(model) for model in tables_at(self._pi.call("get_available_models"), "models")]
        if chosen in usable:
            return chosen
        if wanted := self._setup.model:
            message = f"the model {printable(wanted)} is unknown or has no credentials{did_you_mean(wanted, usable)}"
            raise Problem("model_unknown", message, fix="see `tinny dock models`", status=NOT_FOUND)
        fix = "set a key variable such as ANTHROPIC_API_KEY, or log in with `tinny pie`"
        raise Problem("no_model", "no model has credentials", fix=fix)

    def _on_the_host(self, path: str) -> str:
        """Where the keeper puts the session, if it brings it to the host at all."""
        if not re.fullmatch(_SESSION_FILE, name := os.path.basename(path)):
            return ""
        folders = (copy.host for copy in self._box.spec.session_copies if copy.cwd == self._box.workdir)
        return f"{next(folders, printable(os.path.dirname(path)[:1000]))}/{name}"


def _model_name(model: dict[str, Any]) -> str:
    return printable(f"{text_at(model, 'provider')}/{text_at(model, 'id')}"[:300])
