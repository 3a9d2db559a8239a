"""A view, reached through a session in its box. Every answer is checked here."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tinny.guest.git_names import CHUNK_BYTES, OPERATIONS, PACK
from tinny.guest.git_serve import ERRORS
from tinny.guest.git_side import Change, CutShortError, GitError, State

MAX_TRANSFER_BYTES = 16 << 30
_MAX_LEFT = 100
_MAX_SETTINGS_BYTES = 1 << 20
_TEXT = r"[^\0\ud800-\udc7f\udd00-\udfff]"  # what can be turned back into bytes
_ID = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_REF = rf"refs/(?:(?![\x01-\x20]|\.\.){_TEXT}){{1,1024}}"
_LINE = rf"(?:100644|100755|120000|160000) {_ID} [0-3] a?i?s?"


class Answer(Protocol):
    @property
    def returncode(self) -> int: ...
    @property
    def stdout(self) -> bytes: ...
    @property
    def stderr(self) -> bytes: ...


RunInBox = Callable[[Sequence[str], bytes], Answer]  # a view's place and a verb, and their arguments


@dataclass
class Report:
    state: State
    lfs: dict[str, int]  # the sizes of the view's own LFS objects
    worktrees: dict[str, str]  # the `.git` of each that was added in the box, by name
    modules: list[str]  # the names of the submodules that were set up in it
    left: list[str]  # commits that a detached HEAD has left behind


class FarSide:
    def __init__(self, place: str, run: RunInBox, *, borrows: bool = True) -> None:
        self._place, self._run, self._borrows = place, run, borrows

    def below(self, place: str) -> FarSide:
        """A git directory that the box made inside this one."""
        return FarSide(f"{self._place}/{place}", self._run, borrows=False)

    def read(self, *, abandoned: bool) -> Report:
        """`abandoned`: no git has run on the view since its box ended, so any lock in it is stale."""
        data = self._ask("read", abandoned=abandoned, borrows=self._borrows)
        try:
            answer = json.loads(data)
            return _checked(Report(**answer | {"state": State(**answer["state"])}))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise GitError("its git directory is damaged") from None

    def pack(self, wanted: list[str], known: list[str], blobs: list[str]) -> Iterator[bytes]:
        first = self._ask("pack", wanted=wanted, known=known, blobs=blobs)
        yield first
        if len(first) == CHUNK_BYTES:
            yield from self.files([PACK], CHUNK_BYTES)

    def files(self, names: list[str], start: int = 0) -> Iterator[bytes]:
        """These files of the view, joined."""
        for offset in range(start, MAX_TRANSFER_BYTES, CHUNK_BYTES):
            yield (chunk := self._ask("send", names=names, offset=offset))
            if len(chunk) != CHUNK_BYTES:
                return
        raise GitError(f"it is more than {MAX_TRANSFER_BYTES >> 30} GiB")

    def apply(self, change: Change, shallow: list[str] | None) -> None:
        self._ask("apply", change=vars(change), shallow=shallow)

    def settings(self) -> list[str]:
        return list(filter(None, os.fsdecode(self._ask("settings")[:_MAX_SETTINGS_BYTES]).split("\0")))

    def _ask(self, verb: str, **arguments: Any) -> bytes:
        answer = self._run((self._place, verb), json.dumps(arguments).encode())
        if answer.returncode:
            if not (said := answer.stderr[-400:].decode(errors="replace").strip()):
                raise CutShortError("the box gave no answer")
            raise ERRORS.get(answer.returncode, GitError)(said)
        return answer.stdout


def _checked(report: Report) -> Report:
    state, index = report.state, {} if report.state.index is None else report.state.index
    for pattern, texts in (
        (rf"(?=refs/heads/){_REF}|{_ID}", [state.head]),
        (_REF, state.refs.keys()),
        (_ID, [*state.refs.values(), *state.stashes.keys(), *state.shallow, *report.left]),
        (rf"{_TEXT}{{1,4096}}", index.keys()),
        (rf"{_LINE}(?:\n{_LINE}){{0,3}}", index.values()),
        (
            rf"{_TEXT}*",
            [state.rebasing, state.index_stamp, *report.worktrees.values(), *report.modules, *state.stashes.values()],
        ),
        ("|".join(OPERATIONS.values()) + "|", [state.operation]),
        ("[0-9a-f]{64}", report.lfs.keys()),
    ):
        if not all(map(re.compile(pattern).fullmatch, texts)):
            raise ValueError
    if not all(type(size) is int and size >= 0 for size in report.lfs.values()):
        raise ValueError
    report.modules, report.left = list(report.modules), list(report.left)[:_MAX_LEFT]
    state.shallow = sorted(set(state.shallow))
    state.stashes = {commit: text[:4096] for commit, text in state.stashes.items()}
    return report
