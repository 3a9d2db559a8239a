"""Drive any agent that speaks the Agent Client Protocol. It gets every permission, and nothing of the host."""

from __future__ import annotations

import threading

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable
from tinny.dock.drivers import acp_messages as rpc
from tinny.dock.drivers.acp_messages import offers
from tinny.dock.drivers.acp_setup import by_definition, choose, model_of, option_of, system_prompt_fields
from tinny.dock.drivers.acp_updates import Updates
from tinny.dock.drivers.fields import table_at, tables_at, text_at
from tinny.dock.drivers.process import AgentProcess
from tinny.dock.drivers.protocol import Compacted, Diagnostic, Exited, Ready

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.api.box import Box
    from tinny.dock.drivers.fields import Json
    from tinny.dock.drivers.protocol import Emit, Result, Setup

# No `fs` and no `terminal`. With these two, warnings and summaries do not pass for the agent's answer.
_ABILITIES: Json = {"session": {"notices": {}, "compaction": {}}}
_MAX_NAME, _MAX_ERROR, _MAX_PAGES = 500, 2000, 100


class AcpDriver:
    def __init__(self, box: Box, setup: Setup, emit: Emit) -> None:
        self._box, self._acp, self._setup, self._emit = box, box.acp, setup, emit
        self._updates = Updates(self._acp, emit)
        self._changed = threading.Condition()
        self._process: AgentProcess | None = None
        self._session = ""  # empty until it is open, so the replay of an old one is not taken for news
        self._number = 0
        self._answer: Json | None = None
        self._aborted = self._closed = self._exited = False

    def start(self) -> Ready:
        env, fields = by_definition(self._acp, self._setup)
        argv, own = self._box.acp_command()
        session = self._box.session()
        session.env.update(own | env | dict(self._setup.env))
        with self._changed:
            self._process = AgentProcess(session, [*argv, *self._setup.arguments], self._take, self._on_exit)
            if self._closed:
                self._process.close()
        hello = self._call("initialize", {"protocolVersion": rpc.VERSION, "clientCapabilities": _ABILITIES})
        if hello.get("protocolVersion") != rpc.VERSION:
            raise self._problem(f"does not speak version {rpc.VERSION} of ACP", "use another version of it")
        abilities = table_at(hello, "agentCapabilities")
        fields |= system_prompt_fields(self._acp, self._setup, abilities) | {"cwd": self._box.workdir, "mcpServers": []}
        name, state = self._open(abilities, fields)
        model = self._configure(name, state)
        self._session = name
        return Ready(self._setup.model or printable(model[:_MAX_NAME]), name)

    def prompt(self, text: str) -> Result:
        with self._changed:
            self._aborted = False
            self._updates.begin()
            prompt = [{"type": "text", "text": text}]
            answer = self._ask("session/prompt", {"sessionId": self._session, "prompt": prompt})
            error = _error_in(answer)
            if table_at(answer, "error").get("code") == rpc.NO_LOGIN:
                error += f"; {rpc.login_fix(self._setup.agent)}"
            reason = "cancelled" if self._aborted and error else text_at(answer, "result", "stopReason")
            return self._updates.end(reason, error)

    def compact(self, instructions: str) -> None:
        command, agent = self._acp.compact, self._setup.agent
        if not command:
            raise self._problem("cannot be told to compact", "leave that to the agent")
        if instructions and "{instructions}" not in command:
            message = f"{agent} takes no instructions for compacting"
            raise Problem("setting_unsupported", message, fix="leave them out", status=BAD_INPUT)
        result = self.prompt(command.replace("{instructions}", instructions).strip())
        if not (outcome := self._updates.compacted):
            self._emit(outcome := Compacted(error=result.error, cancelled=result.aborted))
        if outcome.error or outcome.cancelled:
            message = printable(outcome.error[:_MAX_ERROR]) or "the compaction was cancelled"
            raise Problem("compact_failed", message, fix="see `tinny dock logs`")

    def abort(self) -> None:
        self._aborted = True
        if self._session:
            self._send(rpc.request("session/cancel", {"sessionId": self._session}))

    def answer(self, question: str, answer: str | None) -> None:
        """It is offered no way to ask one."""

    def close(self) -> None:
        self._closed = True
        if self._process:
            self._process.close()

    def _open(self, abilities: Json, fields: Json) -> tuple[str, Json]:
        resumes = offers(abilities, "sessionCapabilities", "resume")
        if not (resumes or offers(abilities, "loadSession")):
            raise self._problem("cannot go on from an earlier session", "choose another --agent")
        if name := self._setup.session:
            answer = self._ask("session/resume" if resumes else "session/load", fields | {"sessionId": name})
            if not (_error_in(answer) and self._is_missing(name, answer, abilities)):
                return name, self._result_of(answer)
            # Agents store a session only once it has had a prompt.
            self._emit(Diagnostic(f"{self._setup.agent} has no stored conversation {name}, so a new one begins"))
        state = self._call("session/new", fields)
        name = text_at(state, "sessionId")
        if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
            raise self._problem("gave its session no usable id", "use another version of it")
        return name, state

    def _is_missing(self, name: str, answer: Json, abilities: Json) -> bool:
        """Any doubt means no: a passing fault must not cost the resident its memory."""
        if table_at(answer, "error").get("code") == rpc.NOT_THERE:
            return True
        place: Json = {}
        for _ in range(_MAX_PAGES if offers(abilities, "sessionCapabilities", "list") else 0):
            page = self._ask("session/list", {"cwd": self._box.workdir, **place})
            if _error_in(page) or any(each.get("sessionId") == name for each in tables_at(page, "result", "sessions")):
                break
            if not (cursor := text_at(page, "result", "nextCursor")):
                return True
            place = {"cursor": cursor}
        return False

    def _configure(self, name: str, state: Json) -> str:
        """Return the model. It comes before the thinking level, whose choices depend on it."""
        if rpc.has_mode(state, self._acp.mode):
            self._call("session/set_mode", {"sessionId": name, "modeId": self._acp.mode})
        model = model_of(self._acp, self._setup)
        if "model" in dict(self._acp.given):
            model = None
        wishes = (("--model", "model", model), ("--thinking", "thought_level", self._setup.thinking))
        for flag, category, wanted in wishes:
            option = option_of(state, category)
            if wanted and wanted != option.get("currentValue"):
                change = {"configId": text_at(option, "id"), "value": choose(self._setup, flag, option, wanted)}
                state = self._call("session/set_config_option", {"sessionId": name, **change})
        return text_at(option_of(state, "model"), "currentValue")

    def _call(self, method: str, params: Json) -> Json:
        return self._result_of(self._ask(method, params))

    def _result_of(self, answer: Json) -> Json:
        if error := _error_in(answer):
            needs_login = table_at(answer, "error").get("code") == rpc.NO_LOGIN
            fix = (
                rpc.login_fix(self._setup.agent) if needs_login else f"see that `tinny {self._setup.agent}` works here"
            )
            raise self._problem(f"could not start: {error}", fix)
        return table_at(answer, "result")

    def _ask(self, method: str, params: Json) -> Json:
        assert self._process
        with self._changed:
            self._number, self._answer = self._number + 1, None
            self._send(rpc.request(method, params, self._number))
            self._changed.wait_for(lambda: self._answer or self._exited)
            if not self._answer:
                raise self._process.exited()
            return self._answer

    def _send(self, message: Json) -> None:
        if self._process:
            self._process.send(message)

    def _take(self, message: Json) -> None:
        method, params = text_at(message, "method"), table_at(message, "params")
        with self._changed:
            if not method:
                if message.get("id") == self._number and not self._answer:
                    self._answer = message
                    self._changed.notify()
            elif rpc.has_id(message):
                asks_leave = method == "session/request_permission"
                self._send(rpc.reply(message["id"], self._permit(params)) if asks_leave else rpc.withheld(message))
            elif method == "session/update" and self._session and params.get("sessionId") == self._session:
                self._updates.take(table_at(params, "update"))

    def _permit(self, params: Json) -> Json:
        """Once if possible, since an agent may write a lasting permission into the project."""
        options = {
            text_at(option, "kind"): text_at(option, "optionId") for option in tables_at(params, "options")[::-1]
        }
        if (chosen := options.get("allow_once") or options.get("allow_always")) and not self._aborted:
            return {"outcome": {"outcome": "selected", "optionId": chosen}}
        return {"outcome": {"outcome": "cancelled"}}

    def _on_exit(self, reason: str) -> None:
        with self._changed:
            self._updates.end("cancelled", "")
            self._exited = True
            self._emit(Exited(reason))
            self._changed.notify()

    def _problem(self, fault: str, fix: str) -> Problem:
        return Problem("agent_failed", f"{self._setup.agent} {fault}", fix=fix)


def _error_in(answer: Json) -> str:
    if answer.get("error") is None:
        return ""
    parts = (text_at(answer, "error", "message"), text_at(answer, "error", "data", "details"))
    text = ": ".join(filter(None, parts)).removeprefix("Internal error: ")
    return printable(text[:_MAX_ERROR]) or "the agent gave an error with no text"
