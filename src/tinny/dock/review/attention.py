"""Decide what a person must look at first, and which commands come next."""

from collections.abc import Iterator
from dataclasses import dataclass

from tinny.base.text import count
from tinny.dock import prompts, status
from tinny.dock.review import flags
from tinny.dock.review.diffs import Diff
from tinny.dock.review.drafts import Draft
from tinny.dock.review.residents import Resident
from tinny.dock.review.works import Work

STOP, LOOK = "stop", "look"  # it cannot go on or land without you; read this before you land it
_NAMED, _BRIEF = 3, 200
_ALONE = "Give `tinny review` its name to compare this one alone"
_FLAGGED = {
    flags.CHECK: "Changed what its own check uses",
    flags.HOST: "Changed what the host runs unasked",
    flags.CI: "Changed CI",
    flags.TEST: "Changed tests",
}


@dataclass(frozen=True)
class Note:
    level: str
    text: str
    detail: str = ""  # may be an agent's words


def notes_on(work: Work) -> list[Note]:
    notes = [Note(STOP, "Cannot be read", why[:_BRIEF]) for why in work.unreadable]
    for resident in work.residents:
        who = "" if resident.name == work.name else f"{resident.name}: "
        notes += [Note(each.level, who + each.text, each.detail[:_BRIEF]) for each in _on_resident(resident)]
    notes += _on_draft(work.draft) if work.draft else ()
    notes += _on_flags(work)
    return sorted(notes, key=lambda note: note.level != STOP)


def diffs_of(work: Work) -> list[Diff]:
    saved = (each for resident in work.residents for prompt in resident.prompts for each in prompt.saved)
    return [work.draft.diff] if work.draft else [each.diff for each in saved if each.diff]


def next_steps(work: Work) -> dict[str, list[str]]:
    """Commands by purpose."""
    if not (draft := work.draft):
        return {}
    busy = [each for each in work.residents if each.is_on and each.state != status.IDLE]  # an idle one gives way
    steps = {f"Stop {each.name} first": ["tinny", "dock", "stop", each.name] for each in busy}
    if draft.unlanded and not draft.unfinished:
        if all(conflict.draft for conflict in draft.conflicts):
            steps["Land"] = ["tinny", "land", work.name]
        if draft.conflicts and draft.has_history:
            steps["Make a branch to merge"] = ["tinny", "land", work.name, "--branch"]
    return steps | {"Drop": ["tinny", "drop", work.name]}


def _on_resident(resident: Resident) -> Iterator[Note]:
    if resident.question:
        yield Note(STOP, "Asks you", resident.question)
    elif resident.state in (status.BLOCKED, status.FAILED):
        yield Note(STOP, "Is blocked" if resident.is_on else "Has failed", resident.reason)
    elif resident.state == status.NOT_RESPONDING:
        yield Note(STOP, "Does not respond", resident.reason)
    elif resident.spending.reached:
        yield Note(STOP, "Can spend no more", resident.spending.reached)
    elif resident.team_stopped:
        yield Note(STOP, "Its team was stopped", resident.team_stopped)
    elif resident.state == status.STOPPED and resident.reason:
        yield Note(STOP, "Was stopped", resident.reason)
    if (check := resident.check) and not check.passed:
        level = LOOK if resident.state == status.RUNNING else STOP  # it may yet mend that
        yield Note(level, f"The check fails after {count(check.rounds, 'round')}", check.command)
    elif check and resident.changed_since_check:
        yield Note(LOOK, "Changed files after the check last passed", check.command)
    ended = [each for each in resident.prompts if each.state not in (prompts.QUEUED, prompts.RUNNING)]
    for state in (prompts.FAILED, prompts.INTERRUPTED, prompts.DROPPED):
        its = [each for each in ended if each.state == state]
        number = resident.states.get(state, 0)
        told_above = sum(each.check == check and not each.check.passed for each in its if each.check)
        if number > told_above:
            verb = "failed" if state == prompts.FAILED else f"{'was' if number == 1 else 'were'} {state}"
            level = STOP if its and its[0] is ended[0] else LOOK
            text = f"{count(number, 'prompt')} {verb}" + (". The last" if number > 1 and its else "")
            yield Note(level, text, (its[0].reason or its[0].text) if its else "")
    if (queued := resident.states.get(prompts.QUEUED)) and not resident.is_on:
        yield Note(LOOK, f"Is off, with {count(queued, 'prompt')} still queued")
    if resident.blocked:
        yield Note(LOOK, "Was blocked from", _some(list(resident.blocked), len(resident.blocked)))


def _on_draft(draft: Draft) -> Iterator[Note]:
    for conflict in (each for each in draft.conflicts if each.draft is None):
        yield Note(STOP, "Conflicts with your checkout", _some(list(conflict.paths), conflict.total))
    if rivals := [each for each in draft.conflicts if each.draft]:
        paths = list({path: None for each in rivals for path in each.paths})
        names = _some([str(each.draft) for each in rivals], len(rivals))
        yield Note(STOP, f"Conflicts with {names}", _some(paths, max(len(paths), *(each.total for each in rivals))))
    if not draft.compared:
        yield Note(LOOK, "Was not compared with every draft that touches the same files, as there are too many", _ALONE)
    if draft.unfinished:
        yield Note(STOP, "Git has unfinished work there, such as a merge or a rebase")
    if draft.left_behind:
        yield Note(LOOK, "Has what cannot be shown or landed", _some(draft.left_behind, len(draft.left_behind)))


def _on_flags(work: Work) -> Iterator[Note]:
    diffs = diffs_of(work)
    for kind, text in _FLAGGED.items():
        paths = dict.fromkeys(path for diff in diffs for path in diff.flagged.get(kind, ()))
        paths |= {path: None for path, its in work.flagged_earlier.items() if any(each.kind == kind for each in its)}
        if paths:
            yield Note(LOOK, text, _some(list(paths), len(paths)))


def _some(names: list[str], total: int) -> str:
    named = [name[:_BRIEF] for name in names[:_NAMED]]
    more = f" and {total - len(named)} more" if total > len(named) else ""
    return ", ".join(named) + more
