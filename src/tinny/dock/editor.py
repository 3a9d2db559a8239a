"""Stand between an editor, on this process's stdin and stdout, and an agent that speaks ACP in a box."""

from __future__ import annotations

import json
import os
import queue
import threading

from tinny.base.paths import is_within
from tinny.base.problem import Problem
from tinny.base.text import printable, say
from tinny.dock.drivers import acp_messages as rpc
from tinny.dock.drivers.acp_setup import option_of
from tinny.dock.drivers.fields import table_at, tables_at, text_at
from tinny.dock.drivers.process import AgentProcess
from tinny.dock.editor_rules import OPENS_SESSION, TO_AGENT, FromBox, hello_to_agent, only
from tinny.guest.signals import signal
from tinny.host.project import find_project
from tinny.keeper.streams import write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tinny.api.box import Box
    from tinny.dock.drivers.fields import Json

_EXIT_SECONDS = 3
_MAX_PATH = 4096
_UNREADABLE = "that is not JSON, or is nested too deeply"
_OWN_ID = "tinny"  # of our requests to the agent, whose answers the editor is not given


def serve(box: Box, agent: str) -> int:
    """Until either side ends, and return the agent's exit status. Call this from the main thread."""
    return _Relay(box, agent).run()


def refuse(problem: Problem) -> None:
    """Answer the editor's first request with it, since editors show that and hide stderr."""
    if first := next(filter(rpc.has_id, _from_editor()), None):
        _to_editor(rpc.refusal(first["id"], rpc.FAILED, f"tinny: {problem}"))


def _from_editor() -> Iterator[Json]:
    with open(0, "rb", closefd=False) as lines:
        for line in filter(bytes.strip, lines):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                message = None
            if isinstance(message, dict):
                yield message
            else:
                say("passed over a line from the editor that is no JSON object")


_writing = threading.Lock()


def _to_editor(message: Json) -> None:
    line = json.dumps(message, allow_nan=False).encode() + b"\n"
    try:
        with _writing:
            write_all(1, line)
    except BrokenPipeError:
        pass  # the end of its input follows


class _Relay:
    def __init__(self, box: Box, agent: str) -> None:
        self._box, self._agent = box, agent
        self._roots = [project.root for project in box.spec.projects]
        self._from_box = FromBox(self._is_inside)
        self._asked: dict[object, tuple[str, str]] = {}  # by id, the method and session of the editor's open requests
        self._ends: queue.SimpleQueue[str] = queue.SimpleQueue()  # a signal's handler may put to it

    def run(self) -> int:
        argv, variables = self._box.acp_command()
        session = self._box.session()
        session.env.update(variables)
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(ending, lambda *_: self._ends.put(""))
        self._process = AgentProcess(session, argv, self._take, self._ends.put, lambda line: say(printable(line)))
        threading.Thread(target=self._listen, daemon=True).start()
        if reason := self._ends.get():
            reason = self._cap() or reason
            for number in list(self._asked):
                _to_editor(rpc.refusal(number, rpc.FAILED, f"tinny: {self._from_box.text(reason)}"))
            return self._process.status or 0
        self._process.close()
        try:
            self._ends.get(timeout=_EXIT_SECONDS)
        except queue.Empty:
            pass  # it ends with the box
        return 0

    def _cap(self) -> str:
        return f"{cap}; {cap.fix}" if (cap := self._box.capped) else ""

    def _listen(self) -> None:
        try:
            for message in _from_editor():
                self._give(message)
        finally:
            self._ends.put("")

    def _give(self, message: Json) -> None:
        method, given = text_at(message, "method"), table_at(message, "params")
        number = message["id"] if rpc.has_id(message) else None
        if not method:  # the answer to a request for permission
            outcome = only(table_at(message, "result", "outcome"), ("outcome", "optionId"))
            return self._process.send(rpc.reply(number, {"outcome": outcome or {"outcome": "cancelled"}}))
        if method not in TO_AGENT:
            return None if number is None else _to_editor(rpc.withheld(message))
        params = only(given, TO_AGENT[method]) | (hello_to_agent(given) if method == "initialize" else {})
        try:
            if method in OPENS_SESSION:
                params |= {"cwd": self._folder(text_at(given, "cwd")), "mcpServers": []}
            elif folder := text_at(params, "cwd"):
                params["cwd"] = os.path.realpath(folder)
        except (Problem, OSError, ValueError) as error:
            why = error if isinstance(error, Problem) else f"`cwd` names no folder: {error}"
            if number is None:
                return say(printable(f"passed over the editor's {method}: {why}"))
            return _to_editor(rpc.refusal(number, rpc.BAD_PARAMS, f"tinny: {why}"))
        if method in OPENS_SESSION:
            if servers := [text_at(server, "name") for server in tables_at(given, "mcpServers")]:
                say(f"the editor's MCP servers stay out of the box: {printable(', '.join(servers))}")
        elif method == "session/prompt":
            self._from_box.new_turn(text_at(params, "sessionId"))
        if number is not None:
            self._asked[number] = method, text_at(params, "sessionId")
        self._process.send(rpc.request(method, params, number))

    def _folder(self, asked: str) -> str:
        """A box for a folder that merely holds the editor's project would show the agent its neighbours too."""
        fix = "have the editor start tinny in its project, or add `--cwd FOLDER` to the command"
        if os.path.isabs(asked):
            project = find_project(asked)
            if {project.root, project.workdir} & {*self._roots, self._box.workdir}:
                return project.workdir
        raise Problem("wrong_project", f"this box is for {', '.join(self._roots)}, and not for {asked}", fix=fix)

    def _is_inside(self, path: str) -> bool:
        if not (path.startswith("/") and len(path) < _MAX_PATH and path.isprintable()) or ".." in path.split("/"):
            return False
        # As written first, so that no path of the box's choosing is looked up elsewhere on the host.
        return any(is_within(path, root) and is_within(os.path.realpath(path), root) for root in self._roots)

    def _take(self, message: Json) -> None:
        is_awaited = rpc.has_id(message) and not text_at(message, "method") and message["id"] in self._asked
        try:
            if passed := self._passed(message):
                _to_editor(passed)
        except (ValueError, RecursionError):
            say(f"passed over a message from the agent {_UNREADABLE}")
            if is_awaited:  # or the editor would wait for ever
                _to_editor(rpc.refusal(message["id"], rpc.FAILED, f"tinny: the agent gave an answer {_UNREADABLE}"))

    def _passed(self, message: Json) -> Json | None:
        method, params = text_at(message, "method"), table_at(message, "params")
        if not rpc.has_id(message):
            if method == "$/cancel_request":
                return rpc.request(method, self._from_box.table(only(params, ("requestId",))))
            update = self._from_box.update(params) if method == "session/update" else None
            return update and rpc.request(method, update)
        if method == "session/request_permission":
            return rpc.request(method, self._from_box.permission(params), message["id"])
        if method:
            self._process.send(rpc.withheld(message))
        elif asked := self._asked.pop(message["id"], None):
            return self._answer(message, *asked)
        return None

    def _answer(self, message: Json, method: str, session: str) -> Json:
        number, result = message["id"], table_at(message, "result")
        if method == "session/prompt" and (cap := self._cap()):  # an agent that is being ended may say `cancelled`
            return rpc.refusal(number, rpc.FAILED, f"tinny: {self._from_box.text(cap)}")
        if message.get("error") is not None:
            error = self._from_box.table(only(table_at(message, "error"), ("code", "message", "data")))
            if error.get("code") == rpc.NO_LOGIN:  # for which an editor would offer ways to log in
                return rpc.refusal(number, rpc.FAILED, f"tinny: {rpc.login_fix(self._agent)}")
            return {"jsonrpc": "2.0", "id": number, "error": error}
        if method == "initialize":
            if result.get("protocolVersion") != rpc.VERSION:
                return rpc.refusal(number, rpc.FAILED, f"tinny: {self._agent} does not speak ACP {rpc.VERSION}")
            return rpc.reply(number, self._from_box.hello(result))
        if method in OPENS_SESSION and rpc.has_mode(result, mode := self._box.acp.mode):
            # The agent reads this before any prompt, so the editor need not wait for the answer.
            change = {"sessionId": text_at(result, "sessionId") or session, "modeId": mode}
            self._process.send(rpc.request("session/set_mode", change, _OWN_ID))
            result["modes"]["currentModeId"] = mode
            option_of(result, "mode")["currentValue"] = mode
        return rpc.reply(number, self._from_box.result(result))
