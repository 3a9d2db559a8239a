"""Find the checkpoints of a resident's prompts."""

import re
from dataclasses import dataclass
from functools import cache

from tinny.api.runs import Run, runs
from tinny.dock.review.diffs import Diff, Differ
from tinny.host.project import Project
from tinny.work.drafts.record import Draft
from tinny.work.saved.store import Store

_LABEL = re.compile(r"dock \S+ (p[0-9a-f]+):")  # as `resident_work.label_of` writes it


@dataclass(frozen=True)
class Saved:
    """What a prompt changed in one project, for as long as its checkpoint is kept."""

    project: str
    commands: dict[str, list[str]]  # by purpose
    diff: Diff | None  # a draft has one diff for all its prompts


class PromptRuns:
    """They go by labels. A number names only one project's, and starts again in a new draft of the same name."""

    def __init__(self) -> None:
        self._runs = cache(_by_prompt)

    def saved(self, places: list[tuple[Project, Draft | None]], differ: Differ, prompt_id: str) -> list[Saved]:
        found = []
        for project, draft in places:
            run = self._runs(project, draft).get(prompt_id)
            if run is None or (run.before.top, run.before.git) == (run.after.top, run.after.git):
                continue
            which = [*(("--draft", draft.name) if draft else ()), str(run.checkpoint.id)]
            commands, diff = {"Show": ["tinny", "diff", *which], "Undo": ["tinny", "undo", *which]}, None
            if not draft:
                with Store(run.checkpoints.folder) as store:
                    diff = differ.diff(project.root, store, (run.before.top, run.after.top), commands["Show"])
            found.append(Saved(project.root, commands, diff))
        return found


def _by_prompt(project: Project, draft: Draft | None) -> dict[str, Run]:
    return {found[1]: run for run in runs(project, draft) if (found := _LABEL.match(run.checkpoint.label))}
