"""Gather each piece of work: a draft with the residents in it, or a resident in the checkout."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from tinny.api.runs import Run, runs
from tinny.base.problem import Problem
from tinny.dock import prompts as records
from tinny.dock.manifest import Manifest
from tinny.dock.review.diffs import Differ, Room
from tinny.dock.review.drafts import Draft, read_drafts
from tinny.dock.review.flags import named_by_checks
from tinny.dock.review.residents import Resident, Saved, read_resident
from tinny.host.project import Project
from tinny.work.drafts.files import DraftCheckpoints
from tinny.work.drafts.record import all_drafts
from tinny.work.saved.store import Store


@dataclass
class Work:
    name: str  # of the draft, or else of the resident
    project: str
    draft: Draft | None = None
    residents: list[Resident] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # why a part is missing


class ProjectWork:
    """All in one project. With `names`, only those drafts, residents and teams."""

    def __init__(self, project: Project, manifests: list[Manifest], names: set[str]) -> None:
        self._project = project
        self._drafts = {each.name: each for each in all_drafts(project.state)}
        self._in_draft = defaultdict[str | None, list[Manifest]](list)
        for manifest in manifests:
            self._in_draft[manifest.draft if manifest.draft in self._drafts else None].append(manifest)

        def is_wanted(*its: str | None) -> bool:
            return not names or not names.isdisjoint(its)

        self._alone = [each for each in self._in_draft[None] if is_wanted(each.name, each.team)]
        self._chosen = [
            name
            for name in self._drafts
            if is_wanted(name) or any(is_wanted(each.name, each.team) for each in self._in_draft[name])
        ]

    @property
    def draft_names(self) -> list[str]:
        return list(self._drafts)

    def __len__(self) -> int:
        return len(self._alone) + len(self._chosen)

    def read(self, shares: int) -> Iterator[Work]:
        """The page has room for `shares` of them."""
        works = {name: Work(name, self._project.root) for name in self._chosen}
        differs = {name: self._add_residents(works[name], self._in_draft[name], shares) for name in works}
        for name, draft in read_drafts(self._project, differs).items() if works else ():
            if isinstance(draft, str):
                works[name].unreadable.append(draft)
            else:
                works[name].draft = draft
        yield from works.values()
        for manifest in self._alone:
            self._add_residents(work := Work(manifest.name, self._project.root), [manifest], shares)
            yield work

    def _add_residents(self, work: Work, manifests: list[Manifest], shares: int) -> Differ:
        root, checked_by = self._project.root, set[str]()
        work_trees = (
            [each.work_tree for each in self._drafts[work.name].repositories] if work.name in self._drafts else []
        )
        differ = Differ(root, {root, *work_trees}, checked_by, Room.one_of(shares))
        for manifest in manifests:
            try:
                history = records.history(manifest.name)
                folder = os.path.relpath(manifest.cwd, root)
                checked_by |= named_by_checks({each.until for each in history if each.until}, folder)
                saved = partial(self._in_a_draft, manifest.draft) if manifest.draft else partial(self._saved, differ)
                work.residents.append(read_resident(manifest, history, differ.room.prompts, saved))
            except (Problem, OSError) as error:
                work.unreadable.append(str(error))
        return differ

    def _in_a_draft(self, name: str, prompt: records.Prompt) -> Saved | None:
        """An earlier draft of the same name had the same numbers."""
        draft, number = self._drafts.get(name), str(prompt.checkpoint)
        if not (draft and prompt.files and (prompt.started or 0) * 1e9 >= draft.created_ns):
            return None
        if not (number.isdecimal() and os.path.exists(DraftCheckpoints(draft).path(int(number)))):
            return None
        return Saved(_commands("--draft", name, number))

    def _saved(self, differ: Differ, prompt: records.Prompt) -> Saved | None:
        run = self._runs.get(number := str(prompt.checkpoint)) if prompt.checkpoint else None
        if run is None or (run.before.top, run.before.git) == (run.after.top, run.after.git):
            return None
        commands = _commands(number)
        with Store(run.checkpoints.folder) as store:
            return Saved(commands, differ.diff(store, run.before.top, run.after.top, commands["Show"]))

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return {str(run.checkpoint.id): run for run in runs(self._project)}


def _commands(*checkpoint: str) -> dict[str, list[str]]:
    return {"Show": ["tinny", "diff", *checkpoint], "Undo": ["tinny", "undo", *checkpoint]}
