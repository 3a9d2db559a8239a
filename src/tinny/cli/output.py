"""Results on stdout, and everything else on stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence

from tinny.base.problem import UNCONFIRMED, Problem
from tinny.base.text import has_terminal, printable, say
from tinny.cli.grammar import Call


def print_json(value: object) -> None:
    sys.stdout.writelines(json.JSONEncoder(indent=2).iterencode(value))  # joined first, it takes ten times its size
    print()


def print_table(rows: Iterable[Sequence[object]], *, indent: str = "") -> None:
    """Aligned columns. Every cell stays text, whoever wrote it."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_problem(problem: Problem, *, as_json: bool) -> None:
    if as_json:
        error = {"code": problem.code, "message": problem.message, "remediation": problem.fix, **problem.details}
        print(json.dumps({"error": error}), file=sys.stderr, flush=True)
    else:
        say(f"{problem.message}\n  fix: {problem.fix}")


def ask(question: str, *, default: bool = False) -> bool:
    """A yes or no from the person at the terminal. Check `has_terminal` first."""
    print(f"{printable(question)} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    return answer.strip().lower() in (("y", "yes", "") if default and answer else ("y", "yes"))


def confirm(call: Call, question: str, **details: object) -> None:
    """Return only if `--force` was given or the user agrees."""
    if call.has("force"):
        return
    if not has_terminal():
        message = f"confirmation is needed: {question}"
        raise Problem("confirmation_required", message, fix="pass --force", status=UNCONFIRMED, **details)
    if not ask(question):
        raise Problem("cancelled", "nothing was changed", fix="answer y to go ahead")
