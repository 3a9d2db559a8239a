"""pie and the real Pi as programs on a scratch machine, and their records in a form that can be compared."""

import json
import re
import sys
import threading

from support.machine import NODE_PATH, need

PIE = [sys.executable, "-m", "tinny.pie"]
MODELS = [
    {"id": "m"},
    {"id": "deep", "reasoning": True, "input": ["text", "image"]},
    {"id": "small", "contextWindow": 20_000},
]


def real_pi():
    return [need("pi"), "--offline"]


def configure(machine, model, **settings):
    """Make the scripted model the default one, with quick retries."""
    lab = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "key", "models": MODELS}
    settings = {"defaultProvider": "lab", "defaultModel": "m", "retry": {"baseDelayMs": 10}, **settings}
    machine.write(machine.home / ".pi/agent/models.json", json.dumps({"providers": {"lab": lab}}))
    machine.write(machine.home / ".pi/agent/settings.json", json.dumps(settings))
    machine.env["PATH"] = f"{NODE_PATH}:{machine.env['PATH']}"


def records(text):
    return [json.loads(line) for line in text.split("\n") if line]


def session_files(machine):
    return sorted((machine.home / ".pi/agent/sessions").glob("*/*.jsonl"))


class Rpc:
    """A program in RPC mode. `seen` is all that it has written."""

    def __init__(self, machine, program, *words):
        self.process = machine.start([*program, "--mode", "rpc", *words])
        self.seen, self.sent = [], 0

    def write(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def send(self, command, /, **fields):
        self.sent += 1
        self.write(json.dumps({"id": f"r{self.sent}", "type": command, **fields}))
        return f"r{self.sent}"

    def until(self, kind, **fields):
        watchdog = threading.Timer(60, self.process.kill)
        watchdog.start()
        try:
            for line in self.process.stdout:
                self.seen.append(record := json.loads(line))
                if record["type"] == kind and fields.items() <= record.items():
                    return record
        finally:
            watchdog.cancel()
        raise AssertionError(f"no {kind} {fields} after {self.seen[-3:]}\n{self.process.stderr.read()}")

    def ask(self, command, /, **fields):
        return self.until("response", id=self.send(command, **fields))

    def data(self, command, /, **fields):
        response = self.ask(command, **fields)
        assert response["success"], response
        return response.get("data")

    def run(self, message, **fields):
        self.data("prompt", message=message, **fields)
        return self.until("agent_settled")

    def close(self):
        self.process.stdin.close()
        return self.process.wait(30)


_IDS = {"id", "parentId", "toolCallId", "entryId", "leafId", "targetId", "firstKeptEntryId", "sessionId", "responseId"}
_PATHS = {"sessionFile", "parentSession"}
_TIMES = {"timestamp", "durationMs"}
_WORDING = {"error", "errorMessage", "finalError", "sections"}
_PROMPT_SIZES = {"tokensBefore", "estimatedTokensAfter", "contextUsage", "tokens", "usage"}


def comparable(seen, home):
    """Records without ids, times and each program's own wording. Ids are numbered, so links still have to agree."""
    numbers = {}

    def field(name, value):
        if value is None:
            return None
        if name in _IDS | _PATHS and not re.fullmatch(r"r\d+|m|deep|small", value):
            return numbers.setdefault(value, f"#{len(numbers)}")
        if name in _TIMES | _WORDING or (name in _PROMPT_SIZES and not isinstance(value, dict)):
            return "..."
        if name in _PROMPT_SIZES:
            return sorted(value)
        return [tool["name"] for tool in value] if name == "toolsAdded" else plain(value)

    def plain(value):
        if isinstance(value, dict):
            if value.get("isError") and "content" in value:
                value = value | {"content": "..."}
            if value.get("type") == "tool_execution_end":
                value = value | {"result": {"content": "..." if value["isError"] else value["result"]["content"]}}
            if value.get("type") == "message_update":
                value = value | {"usage": "..."}
            if value.get("type") == "message_start" and value["message"]["role"] == "assistant":
                return {"type": "message_start"}  # Pi's shows however much had arrived when it was printed
            return {name: field(name, value[name]) for name in sorted(value)}
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return value.replace(str(home), "~") if isinstance(value, str) else value

    # How often a running tool reports depends on the clock.
    return [plain(record) for record in seen if record["type"] != "tool_execution_update"]
