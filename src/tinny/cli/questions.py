"""Questions with a default, for a person at a terminal. An answer that will not do is asked for again."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import printable

T = TypeVar("T")


def tell(text: str = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def ask_for(question: str, default: str, read: Callable[[str], T]) -> T:
    """`read` raises a `Problem` to have the question asked again."""
    while True:
        print(printable(f"{question} [{default}]: " if default else f"{question}: "), end="", file=sys.stderr)
        sys.stderr.flush()
        if not (line := sys.stdin.readline()):
            tell()
            raise Problem("cancelled", "nothing was changed", fix="answer each question; Enter takes its default")
        try:
            return read(line.strip() or default)
        except Problem as problem:
            tell(f"  {problem.message}; {problem.fix}")


def agree(question: str, *, default: bool) -> bool:
    def read(answer: str) -> bool:
        if answer.lower() not in ("y", "yes", "n", "no"):
            raise _not_a_choice(answer, "type y or n")
        return answer[0] in "yY"

    return ask_for(f"{question} (y/n)", "y" if default else "n", read)


def choose(question: str, choices: dict[str, str], default: str | None = None) -> str:
    """`choices` gives a remark on each name. The default is the first, unless one is named."""
    names = _show(choices)
    return ask_for(question, default or names[0], lambda answer: _named(answer, names))


def choose_many(question: str, choices: dict[str, str], defaults: Sequence[str]) -> list[str]:
    def read(answer: str) -> list[str]:
        words = [] if answer.lower() == "none" else answer.replace(",", " ").split()
        return list(dict.fromkeys(_named(word, names) for word in words))

    names = _show(choices)
    return ask_for(question, " ".join(defaults) or "none", read)


def _show(choices: dict[str, str]) -> list[str]:
    tell()
    width = max(map(len, choices))
    for number, (name, remark) in enumerate(choices.items(), 1):
        tell(f"{number:3}  {name:{width}}  {remark}".rstrip())
    return list(choices)


def _named(answer: str, names: list[str]) -> str:
    meanings = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if answer.lower() not in meanings:
        raise _not_a_choice(answer, f"type a name, or a number from 1 to {len(names)}")
    return meanings[answer.lower()]


def _not_a_choice(answer: str, fix: str) -> Problem:
    return Problem("usage", f"{answer!r} is not a choice", fix=fix, status=BAD_INPUT)
