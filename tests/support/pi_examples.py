"""A user of Pi's example extensions, in RPC mode, who answers dialogs and notes what is shown."""

import json
import re
from pathlib import Path

from support.machine import need
from support.pie_runs import Rpc

PACKAGE = Path(need("pi")).resolve().parents[2]
EXAMPLES = PACKAGE / "examples/extensions"
_DIALOGS = ("select", "confirm", "input", "editor")


def example_names():
    return {path.stem for path in EXAMPLES.iterdir() if path.suffix != ".md"}


def loading(names):
    paths = (EXAMPLES / name / "index.ts" if (EXAMPLES / name).is_dir() else EXAMPLES / f"{name}.ts" for name in names)
    return [word for path in paths for word in ("-e", str(path))]


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


class Visitor(Rpc):
    """`answers` maps a dialog's title, or its start, to the reply. Other dialogs stay open."""

    def __init__(self, machine, program, *words):
        super().__init__(machine, program, *words)
        self.answers, self._mark = {}, 0
        self.process.stdout = _Answering(self.process.stdout, self._answer)

    def _answer(self, record):
        if record.get("method") in _DIALOGS:
            for title, reply in self.answers.items():
                if record["title"].startswith(title):
                    field = "confirmed" if isinstance(reply, bool) else "value"
                    self.write(json.dumps({"type": "extension_ui_response", "id": record["id"], field: reply}))

    def do(self, command, /, **fields):
        """From here on, `shown` and `notices` are about this step."""
        self._mark = len(self.seen)
        return self.data(command, **fields)

    def command(self, text):
        assert self.do("prompt", message=text) == {"disposition": "handled"}
        return self.notices()

    def say(self, text):
        self.do("prompt", message=text)
        self.settle()

    def settle(self):
        if not self.since("agent_settled"):
            self.until("agent_settled")

    def call(self, tool, /, **arguments):
        """Have the model call a tool. Returns the text of the result."""
        self.say(f"CALL: {tool} {json.dumps(arguments)}")
        return text_of(self.result()["content"])

    def result(self):
        return next(end["message"] for end in self.since("message_end") if end["message"]["role"] == "toolResult")

    def since(self, kind):
        return [record for record in self.seen[self._mark :] if record["type"] == kind]

    def shown(self, method, field):
        """Without colours."""
        values = [record.get(field) for record in self.since("extension_ui_request") if record["method"] == method]
        return [re.sub(r"\x1b\[[\d;]*m", "", value) if isinstance(value, str) else value for value in values]

    def notices(self):
        return self.shown("notify", "message")

    def statuses(self):
        return self.shown("setStatus", "statusText")

    def wait_for(self, notice):
        if notice not in self.notices():
            self.until("extension_ui_request", message=notice)

    def entries(self, kind):
        return [entry for entry in self.data("get_entries")["entries"] if entry["type"] == kind]

    def errors(self):
        return [record for record in self.seen if record["type"] == "extension_error"]


class _Answering:
    def __init__(self, lines, answer):
        self._lines, self._answer, self.close = lines, answer, lines.close

    def __iter__(self):
        for line in self._lines:
            self._answer(json.loads(line))
            yield line
