"""Gather each piece of work: a draft with the residents in it, or a resident in the checkout."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from tinny.base.problem import Problem
from tinny.dock import prompts
from tinny.dock.manifest import Manifest
from tinny.dock.places import projects_of
from tinny.dock.review.diffs import Differ, Room
from tinny.dock.review.drafts import Draft, read_drafts
from tinny.dock.review.flags import Flag, flags_of, named_by_checks
from tinny.dock.review.residents import Resident, read_resident
from tinny.dock.review.saved import PromptRuns
from tinny.host.project import Project
from tinny.work.drafts.record import all_drafts


@dataclass
class Work:
    name: str  # of the draft, or else of the resident
    project: str
    draft: Draft | None = None
    residents: list[Resident] = field(default_factory=list)
    flagged_earlier: dict[str, list[Flag]] = field(default_factory=dict)  # changed by prompts that have no diff here
    unreadable: list[str] = field(default_factory=list)  # why a part is missing


class ProjectWork:
    """All in one project. With `names`, only those drafts, residents and teams."""

    def __init__(self, project: Project, manifests: list[Manifest], names: set[str]) -> None:
        self._project, self._runs = project, PromptRuns()
        self.drafts = {each.name: each for each in all_drafts(project.state)}
        self._in_draft = defaultdict[str | None, list[Manifest]](list)
        for manifest in manifests:
            self._in_draft[manifest.draft if manifest.draft in self.drafts else None].append(manifest)

        def is_wanted(*its: str | None) -> bool:
            return not names or not names.isdisjoint(its)

        self._alone = [each for each in self._in_draft[None] if is_wanted(each.name, each.team)]
        self._chosen = [
            name
            for name in self.drafts
            if is_wanted(name) or any(is_wanted(each.name, each.team) for each in self._in_draft[name])
        ]

    def __len__(self) -> int:
        return len(self._alone) + len(self._chosen)

    def read(self, shares: int) -> Iterator[Work]:
        """The page has room for `shares` of them."""
        works = {name: Work(name, self._project.root) for name in self._chosen}
        differs = {name: self._add_residents(works[name], self._in_draft[name], shares) for name in works}
        try:
            drafts = read_drafts(self._project, differs) if works else {}
        except (Problem, OSError) as error:  # other projects can still be shown
            drafts = dict.fromkeys(works, str(error))
        for name, draft in drafts.items():
            if isinstance(draft, str):
                works[name].unreadable.append(draft)
            else:
                works[name].draft = draft
        yield from works.values()
        for manifest in self._alone:
            self._add_residents(work := Work(manifest.name, self._project.root), [manifest], shares)
            yield work

    def _add_residents(self, work: Work, manifests: list[Manifest], shares: int) -> Differ:
        differ = Differ(Room.one_of(shares))
        for manifest in manifests:
            try:
                history = prompts.history(manifest.name)
                checks = {each.until for each in history if each.until}
                differ.checked_by |= named_by_checks(checks, os.path.realpath(manifest.cwd))
                places = [(project, self.drafts.get(manifest.draft or "")) for project in projects_of(manifest)]
                saved = partial(self._runs.saved, places, differ)
                work.residents.append(resident := read_resident(manifest, history, differ.room.prompts, saved))
                if not manifest.draft:
                    shown = {each.id for each in resident.prompts if each.saved}
                    files = {path: "changed" for each in history if each.id not in shown for path in each.files}
                    work.flagged_earlier = flags_of(work.project, files, [work.project], differ.checked_by)
            except (Problem, OSError) as error:
                work.unreadable.append(str(error))
        return differ
