"""Where pie goes when it is started on a terminal with no mode."""

from __future__ import annotations

from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.arguments import Arguments


def run_terminal(arguments: Arguments) -> int:
    raise Problem("no_terminal_ui", "pie has no terminal UI", fix='give it a task: pie -p "..."', status=BAD_INPUT)
