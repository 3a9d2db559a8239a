"""One prompt from its checkpoint to its record: the agent's runs, the waits between them, and the checks."""

from __future__ import annotations

import contextlib
import time
from functools import partial

from tinny.base.excerpts import shortened
from tinny.base.problem import Problem
from tinny.base.text import count
from tinny.dock import prompts, status, until
from tinny.dock.resident_board import brief
from tinny.dock.resident_gate import spend_fields
from tinny.dock.resident_watch import Cut, cut_of, supervise
from tinny.dock.team import worded
from tinny.gate.spend import Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinny.dock.drivers.protocol import Result
    from tinny.dock.prompts import Prompt
    from tinny.dock.resident_board import Board
    from tinny.dock.resident_box import Lodging


_SETTLING_SECONDS = 1
_BACKOFF_SECONDS = (15, 30, 60, 120, 300, 600)  # for a rate limit that names no time
_MAX_WAITS = 100
_MAX_RESULT, _MAX_FILES, _MAX_REASON = 1 << 20, 10_000, 4000
_LIMIT_SIGNS = ("429", "rate limit", "rate_limit", "too many requests")
_GO_ON = "A rate limit cut your last turn short, and has now passed. Go on from where you were."


class Work:
    def __init__(self, lodging: Lodging, board: Board, prompt: Prompt) -> None:
        self._lodging, self._board, self._prompt = lodging, board, prompt
        self._fields: dict[str, Any] = {}
        self._is_early, self._saved = False, Spend()

    def carry_out(self, checkpoint: int | None) -> None:
        board, name = self._board, self._board.name
        if not (begun := prompts.begin(name, self._prompt, checkpoint=None if checkpoint is None else str(checkpoint))):
            end_run(self._lodging, board)
            return
        self._prompt = begun
        board.set(reached=(), refused=(), aborting="", limited=None, spent=Spend())
        board.show(status.RUNNING, prompt=self._prompt.id)
        try:
            state, reason = self._rounds()
        except Cut as cut:
            state, reason = cut.state, cut.reason
        except (OSError, Problem) as error:
            state, reason = prompts.INTERRUPTED, error.message if isinstance(error, Problem) else str(error)
            board.set(exited=reason)
        board.dismiss_questions("the prompt has ended")
        self._let_requests_end()
        board.set(resumes=0.0, base=board.base.replace(prompt=None))
        files, stranded = end_run(self._lodging, board)
        if stranded and state == prompts.DONE:
            state, reason = prompts.INTERRUPTED, stranded
        fields = self._fields | spend_fields(board.spent) | {"files": files, "hosts": board.reached}
        fields |= {"blocked": board.refused, "reason": reason and shortened(reason, _MAX_REASON)}
        if prompts.count_pending(name) <= 1 and not board.stopping:  # first, for whoever waits and then looks
            board.show(status.IDLE, reason and f"{self._prompt.id} {state}: {reason}")
        prompts.finish(name, self._prompt, state, **fields)

    def _rounds(self) -> tuple[str, str | None]:
        prompt, text = self._prompt, worded(self._lodging.manifest, self._prompt)
        if prompt.sender:
            self._board.log("external", type="team", sender=prompt.sender, id=prompt.id, text=prompt.text)
        rounds = prompt.rounds or until.ROUNDS
        for number in range(1, rounds + 1):
            result = self._ask(text)
            self._fields["result"] = shortened(result.text, _MAX_RESULT)
            if result.error or result.aborted:
                return prompts.FAILED, result.error or "the agent gave up its run"
            if not prompt.until or (verdict := self._check(prompt.until, number)).status == 0:
                return prompts.DONE, None
            text = until.feedback(prompt.until, verdict, rounds - number)
        return prompts.FAILED, f"the check still fails after {count(rounds, 'round')}, with status {verdict.status}"

    def _ask(self, text: str) -> Result:
        """Agents give up on a rate limit after a few tries, or at once if it is long."""
        board, agent, backoff = self._board, self._lodging.agent, iter(_BACKOFF_SECONDS)
        for _ in range(_MAX_WAITS):
            self._is_early, board.retries_at, board.last_limit = False, 0.0, None
            result = supervise(board, partial(agent.prompt, text), agent.abort, self._follow)
            self._let_requests_end()
            if (board.stopping or board.aborting) and (result.error or result.aborted):
                raise cut_of(board)
            if board.limited is None and any(sign in result.error.lower() for sign in _LIMIT_SIGNS):
                board.limited = board.last_limit  # a request on the side, as for a title, has gone through since
            if board.limited is None or not (result.error or self._is_early):
                break
            if board.limited:
                resumes, reason = board.limited, "a rate limit"
            elif seconds := next(backoff, None):
                resumes, reason = time.time() + seconds, f"a rate limit: {result.error}"
            else:
                break
            board.hold(resumes, reason)
            if board.wait_until(lambda: board.stopping or board.aborting or board.exited, resumes):
                raise Cut(prompts.INTERRUPTED, board.exited) if board.exited else cut_of(board)
            board.set(resumes=0.0, limited=None)
            text = _GO_ON
        return result

    def _let_requests_end(self) -> None:
        """The agent can have its reply a moment before the gate has told of it."""
        self._board.wait_until(lambda: self._board.requests <= 0, time.time() + _SETTLING_SECONDS)

    def _follow(self) -> None:
        board = self._board
        if board.spent != self._saved:  # so that the record of a killed prompt has its cost
            self._saved = board.spent
            self._save(**spend_fields(board.spent), hosts=board.reached, blocked=board.refused)
        # The real Pi retries on its own schedule, whatever time the model named.
        if not self._is_early and time.time() < board.retries_at < (board.limited or 0) - 0.25:
            self._is_early = True
            self._lodging.agent.abort()

    def _check(self, command: str, number: int) -> until.Verdict:
        board, session = self._board, self._lodging.box.session()
        session.env.update(self._lodging.env)
        board.show(status.RUNNING, f"checking, round {number}", self._prompt.id)
        check = until.Check(session, command)
        verdict = supervise(board, check.run, check.kill)
        self._fields["check"] = {"passed": verdict.status == 0, **verdict.as_dict(), "rounds": number}
        board.log("check", id=self._prompt.id, round=number, passed=verdict.status == 0, status=verdict.status)
        self._save(**self._fields)
        board.show(status.RUNNING, prompt=self._prompt.id)
        return verdict

    def _save(self, **fields: Any) -> None:
        self._prompt = self._prompt.replace(**fields)
        with contextlib.suppress(OSError):  # it is saved again at its end
            prompts.save(self._board.name, self._prompt)


def label_of(name: str, prompt: Prompt) -> str:
    return f"dock {name} {prompt.id}: {brief(prompt.text)}"


def end_run(lodging: Lodging, board: Board) -> tuple[tuple[str, ...], str]:
    """The files that changed, and why some may not have come back. What `tinny run` would warn of goes into the log."""
    try:
        summaries = lodging.box.end_run()
    except (OSError, Problem) as error:
        board.log("diagnostic", message=f"the changes could not be recorded: {error}")
        return (), ""
    files: list[str] = []
    for root, summary in summaries.items():
        warnings = [line for outcome in summary.git for line in outcome.warnings] + summary.set_aside.lines(root)
        warnings += [f"{path} changed, and is run on the host by {runner}" for path, runner in summary.host_runs]
        for line in [*filter(None, [summary.stranded]), *summary.uncarried, *warnings][:20]:
            board.log("diagnostic", message=line)
        prefix = f"{root}/" if len(summaries) > 1 else ""
        files += sorted(prefix + path for path in (*summary.added, *summary.modified, *summary.deleted))
    return tuple(files[:_MAX_FILES]), "".join(summary.stranded for summary in summaries.values())
