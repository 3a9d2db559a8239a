"""A tool call, or a `!command`, in the transcript: what was asked, and its output so far."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from tinny.base.excerpts import common_start
from tinny.base.paths import home
from tinny.pie.messages import Json, text_of
from tinny.pie.tui.blocks import Block, Look, folded, more, panel
from tinny.pie.tui.text import Line, clean, spelled, wrap

_STATES = {
    "running": ("warning", "toolPendingBg"),
    "done": ("success", "toolSuccessBg"),
    "failed": ("error", "toolErrorBg"),
}
_SIGNS = {"+": "class:toolDiffAdded", "-": "class:toolDiffRemoved"}


def short_path(path: str) -> str:
    return "~" + path.removeprefix(home()) if f"{path}/".startswith(f"{home()}/") else path


def with_images(content: Any) -> str:
    images = [] if isinstance(content, str) else [block for block in content if block.get("type") == "image"]
    return "\n".join(filter(None, [text_of(content), *(f"[{image.get('mimeType')}]" for image in images)]))


def _diff_lines(lines: list[str]) -> list[Line]:
    """Where one line replaces one, the part that differs stands out."""
    styled = [[(_SIGNS.get(line[:1], "class:toolDiffContext"), line)] for line in lines]
    for pair in re.finditer(r"(?<!-)-\+(?!\+)", "".join(line[:1] or " " for line in lines)):
        both = [re.findall(r"^[-+] *\d* ?|\w+|.", line) for line in lines[pair.start() : pair.end()]]
        start = 1 + common_start(*(words[1:] for words in both))
        end = common_start(*(words[start:][::-1] for words in both))
        for at, words in enumerate(both, pair.start()):
            style, stop = styled[at][0][0], len(words) - end
            parts = (style, words[:start]), (f"{style} reverse", words[start:stop]), (style, words[stop:])
            styled[at] = [(own, "".join(part)) for own, part in parts]
    return styled


class Call(Block):
    """`name` is `!` or `!!` for the user's own command."""

    def __init__(self, name: str, arguments: Json) -> None:
        self.name, self.arguments, self.text = name, arguments, ""
        self.state, self.remark, self._diff = "running", "", ""

    def show(self, result: Mapping[str, Any], state: str) -> None:
        details = result.get("details")
        self._diff = str(details.get("diff") or "") if isinstance(details, dict) and state == "done" else ""
        self.text, self.state = with_images(result.get("content") or ""), state
        self.changed()

    def end_command(self, result: Mapping[str, Any]) -> None:
        code = result.get("exitCode")
        self.show({"content": result.get("output")}, "failed" if code or result.get("cancelled") else "done")
        self.remark = "cancelled" if result.get("cancelled") else f"exit status {code}" if code else ""
        if path := result.get("fullOutputPath"):
            self.remark = f"{self.remark} all of the output is in {path}".strip()

    def source(self) -> str:
        return f"{self.arguments} {self.text}"

    def draw(self, look: Look) -> list[Line]:
        lines = wrap(self._title(look), look.width - 3) + self._body(look)
        if self.remark:
            lines += wrap([("class:dim", clean(self.remark))], look.width - 3)
        return panel(lines, *_STATES[self.state], look)

    def _title(self, look: Look) -> Line:
        given, name = self.arguments, self.name
        shown = {key: spelled(str(given.get(key) or "")) for key in ("command", "path", "pattern", "offset", "limit")}
        if name in ("bash", "!", "!!"):
            name, subject = name.replace("bash", "$"), shown["command"]
        elif name in ("read", "write", "edit", "ls", "grep", "find"):
            extent = [f"{word} {shown[key]}" for key, word in (("offset", "from"), ("limit", "at most")) if shown[key]]
            subject = " ".join(filter(None, [shown["pattern"], short_path(shown["path"]), *extent]))
        else:
            subject = spelled(json.dumps(given, ensure_ascii=False)) if given else ""
            subject = subject if look.expanded or len(subject) < 300 else subject[:300] + "…"
        failed = [("class:error", " ✗")] if self.state == "failed" else []
        return [("class:toolTitle bold", f"{spelled(name)} "), ("class:accent", subject), *failed]

    def _body(self, look: Look) -> list[Line]:
        if self._diff:
            lines = spelled(self._diff).split("\n")
            kept = lines if look.expanded else [line[:1000] for line in lines[:60]]
            rows = [row for line in _diff_lines(kept) for row in wrap(line, look.width - 3)]
            return rows + (more(len(lines) - len(kept), look) if len(kept) < len(lines) else [])
        if self.name == "write" and self.state != "failed":
            return self._code(str(self.arguments.get("content") or ""), look)
        if self.name == "read" and self.state == "done":
            return self._code(self.text, look) if look.expanded else []
        # A carriage return starts its line again, as in a progress bar.
        text = clean("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in self.text.split("\n"))).rstrip()
        text = text if look.expanded else re.sub(r"\n{3,}", "\n\n", text)
        most = {"bash": 5, "!": 20, "!!": 20}.get(self.name)
        return folded(text, "class:toolOutput", most or 10, look, tail=bool(most)) if text else []

    def _code(self, text: str, look: Look) -> list[Line]:
        lines = clean(text).rstrip().split("\n")
        kept = lines if look.expanded else [line[:300] for line in lines[:10]]
        code: Line = [("class:toolOutput", "\n".join(kept))]
        if look.rich:
            from tinny.pie.tui.highlighting import highlighted

            code = highlighted(code[0][1], os.path.splitext(str(self.arguments.get("path")))[1][1:] or "text")
        rows = wrap(code, look.width - 3) if text else []
        return rows + (more(len(lines) - len(kept), look) if len(kept) < len(lines) else [])
