"""The two lines under the editor: where pie works, and what it has used."""

from __future__ import annotations

import os

from tinny.base.paths import in_box, parents
from tinny.pie.agent.agent import Agent
from tinny.pie.messages import Json
from tinny.pie.session.file import Session
from tinny.pie.session.stats import context_usage
from tinny.pie.tui.calls import short_path
from tinny.pie.tui.text import Line, clipped, one_line, width_of


class Footer:
    """It adds up only the entries that are new."""

    def __init__(self, session: Session) -> None:
        self.session, self._boxed = session, in_box()
        self._counted, self._cost = 0, 0.0
        self._tokens = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        self._branch = _branch(session.cwd)

    def lines(self, agent: Agent, width: int) -> list[Line]:
        self._count()
        model, name = agent.choice.model, self.session.name
        place = short_path(self.session.cwd)
        if self._branch:
            place += f" ({self._branch})"
        if name:
            place += f" · {name}"
        box = ("class:success", "in a box") if self._boxed else ("class:warning bold", "no box")
        thinking = f" · {agent.choice.thinking}" if model and model["reasoning"] else ""
        chosen = ("class:muted", one_line(model["id"]) + thinking if model else "no model: /login")
        used: Line = []
        if usage := context_usage(self.session.context(), agent.choice.window):
            percent = usage["percent"]
            color = "dim" if (percent or 0) < 70 else "warning" if percent < 90 else "error"
            share = "?" if percent is None else f"{percent:.1f}%"
            used.append((f"class:{color}", f"{share} of {_short(usage['contextWindow'])}"))
        counts = [f"{sign}{_short(n)}" for sign, n in zip("↑↓RW", self._tokens.values(), strict=True) if n]
        cost = f"  ${self._cost:.3f}" if self._cost else ""
        used.append(("class:dim", f"{cost}  {' '.join(counts)}"))
        return [_apart([("class:dim", one_line(place))], [box], width), _apart(used, [chosen], width)]

    def _count(self) -> None:
        if new := self.session.entries[self._counted :]:
            self._counted, self._branch = len(self.session.entries), _branch(self.session.cwd)
        for entry in new:
            usage: Json = entry.get("message", entry).get("usage") or {}
            if usage:
                self._cost += (usage.get("cost") or {}).get("total") or 0
                for name in self._tokens:
                    self._tokens[name] += usage.get(name) or 0


def _apart(left: Line, right: Line, width: int) -> Line:
    right = clipped(right, max(width * 2 // 3, 2))
    left = clipped(left, max(width - width_of(right) - 3, 1))
    return [("", " "), *left, ("", " " * (width - width_of(left) - width_of(right) - 2)), *right]


def _short(number: int) -> str:
    size, unit = (1e6, "M") if number >= 999_500 else (1e3, "k") if number >= 1000 else (1, "")
    return f"{number / size:.{int(number / size < 10)}f}".removesuffix(".0") + unit


def _branch(cwd: str) -> str:
    """Read from the files, since git would run what the repository's configuration names."""
    for folder in (cwd, *parents(cwd)):
        if os.path.exists(git := os.path.join(folder, ".git")):
            head = _first_line(os.path.join(folder, _first_line(git).removeprefix("gitdir: ") or ".git", "HEAD"))
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:7]
    return ""


def _first_line(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, errors="replace") as file:
        return file.readline(4096).strip()
