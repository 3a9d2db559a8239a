"""How residents, prompts and events look as text."""

from __future__ import annotations

import json

from tinny.base.problem import Problem
from tinny.base.text import printable, token_count
from tinny.dock.prompts import DONE, Prompt
from tinny.gate.spend import Caps, Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROMPT_COLUMNS = ("id", "state", "check", "cost", "tokens", "time", "files", "checkpoint", "prompt")
_UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))
_BRIEF, _CHECK_LINES = 100, 20


def as_text(text: str) -> str:
    """An agent's words for a terminal: lines and tabs stay, and all else that could act is spelled out."""
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def briefly(text: str, length: int = _BRIEF) -> str:
    words = " ".join(text[: length * 4].split())
    return words if len(words) <= length else f"{words[: length - 3]}..."


def ls_cells(row: dict[str, Any]) -> tuple[str, ...]:
    note = ": ".join(filter(None, [row["team"] and f"team {row['team']}", briefly(holdup(row))]))
    return row["name"], row["state"], row["model"] or "-", _age(row["ageSeconds"]), note


def holdup(row: dict[str, Any]) -> str:
    """What it waits for, or why it is off."""
    if row["question"] is not None:
        return f"asks: {row['question']}"
    return (row["reason"] or "") + (f", until {row['resumes'][11:19]}Z" if row["resumes"] else "")


def show_lines(shown: dict[str, Any]) -> list[str]:
    """pi-dock's keys come first, and always. The others are left out when they have nothing to say."""
    tools, size = shown["tools"], shown["systemPromptBytes"]
    always = {
        **{key: shown[key] for key in ("name", "state", "model", "thinking")},
        "flags": " ".join(shown["flags"]),
        "system-prompt": size and f"{size} bytes",
        "tools": None if tools is None else ",".join(tools) or "none",
        **{key: shown[key] for key in ("cwd", "session", "created", "agent")},
    }
    others = {
        "caps": str(Caps(*shown["caps"].values())),
        "project-caps": shown["projectCaps"] and str(Caps(**shown["projectCaps"])),
        "deadline": shown["deadline"],
        "spent": str(Spend(*shown["spent"].values())),
        "spent-today": shown["caps"]["daily"] and str(Spend(*shown["spentToday"].values())),
        **{key: shown[key] for key in ("workspace", "draft", "team")},
        "members": " ".join(shown["members"]),
        "messages": shown["team"] and f"{shown['messages']} of {shown['maxMessages']}",
        "box": " ".join(_option(name, value) for name, value in shown["box"].items() if name != "draft"),
        **{key: shown[key] for key in ("pid", "prompt", "pending", "reason", "resumes", "question")},
        "choices": " / ".join(shown["choices"]),
        "blocked-hosts": " ".join(shown["blockedHosts"]),
    }
    return [f"{key} {value or '-'}" for key, value in (always | others).items() if value or key in always]


def prompt_cells(prompt: Prompt) -> tuple[object, ...]:
    check = "-" if not prompt.check else "passed" if prompt.check.get("passed") else "failed"
    about = "~" if prompt.estimated else ""
    cost = "-" if prompt.cost is None else f"{about}${prompt.cost:.4f}"
    seconds = "-" if prompt.seconds is None else f"{prompt.seconds:.1f}s"
    facts = (check, cost, f"{about}{prompt.tokens}", seconds, len(prompt.files), prompt.checkpoint or "-")
    return prompt.id, prompt.state, *facts, briefly(prompt.text, 40)


def why_not_done(name: str, prompt: Prompt) -> Problem | None:
    if prompt.state == DONE:
        return None
    lines = [prompt.ending]
    if prompt.check and not prompt.check.get("passed"):
        lines += (f"  | {line}" for line in prompt.check.get("output", "").splitlines()[-_CHECK_LINES:])
    return Problem(f"prompt_{prompt.state}", "\n".join(lines), fix=f"see `tinny dock logs {name}`", id=prompt.id)


def raw_line(event: dict[str, Any]) -> str:
    return json.dumps(event, separators=(",", ":"))


def event_line(event: dict[str, Any]) -> str:
    fields = (f"{key}={_value(value)}" for key, value in event.items() if key not in ("ts", "event"))
    return printable(" ".join([event["ts"], event["event"], *fields]))


def model_cells(row: dict[str, Any]) -> tuple[str, ...]:
    answers = ("yes" if row[key] else "no" for key in ("thinking", "images"))
    return row["ref"], token_count(row["context"]), token_count(row["maxOut"]), *answers


def _value(value: object) -> str:
    is_word = isinstance(value, str) and value.isprintable() and value and not {" ", '"'} & {*value}
    return str(value) if is_word else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _option(name: str, value: object) -> str:
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{name.replace('_', '-')}" + ("" if each is True else f" {each}") for each in values)


def _age(seconds: int | None) -> str:
    return "-" if seconds is None else next((f"{seconds // n}{unit}" for n, unit in _UNITS if seconds >= n), "0s")
