"""All that the page says, as values."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from tinny.api.audit import audit
from tinny.api.outside import need_host
from tinny.api.work_on import recovered_project, worked_project
from tinny.base.problem import NOT_FOUND, Problem
from tinny.base.text import did_you_mean, printable
from tinny.config.endpoint import Endpoint
from tinny.dock import manifest as manifests
from tinny.dock.caps import team_account
from tinny.dock.manifest import Manifest
from tinny.dock.names import all_names
from tinny.dock.places import projects_of
from tinny.dock.review.attention import STOP, Note, next_steps, notes_on
from tinny.dock.review.spending import Spending, spending_of
from tinny.dock.review.works import ProjectWork, Work
from tinny.dock.team import team_of

MAX_HOSTS = 30


@dataclass(frozen=True)
class Item:
    work: Work
    notes: list[Note]
    commands: dict[str, list[str]]  # by purpose, to be run in its project


@dataclass(frozen=True)
class Refusals:
    """Of one host, by the gate of any box in a project."""

    project: str
    host: str
    times: int
    last: float
    why: str


@dataclass(frozen=True)
class Review:
    page: str  # where it is written
    made: float  # as every time here, by `time.time`
    project: str | None  # the one that it was asked in
    items: list[Item]  # what needs attention comes first
    teams: dict[str, Spending]
    blocked: list[Refusals]
    blocked_left_out: int


def gather(folder: str, names: Collection[str], page: str) -> Review:
    """Every resident, and the drafts of their projects and of the one that holds `folder`."""
    need_host("review")
    here, by_root, lost = _root_of(folder), defaultdict[str, list[Manifest]](list), []
    known = set[str | None]()
    for name in all_names():
        known |= (called := {name, team_of(name)})
        try:
            manifest = manifests.load(name)
            by_root[projects_of(manifest)[0].root].append(manifest)
        except Problem as problem:  # a damaged record, or a folder that is gone
            if not names or called.intersection(names):
                lost.append(Work(name, "", unreadable=[str(problem)]))
    roots = sorted({*by_root, *filter(None, [here])})
    projects = [ProjectWork(recovered_project(root, "review"), by_root[root], set(names)) for root in roots]
    _need_all(names, [*filter(None, known), *(name for each in projects for name in each.drafts)])
    shares = sum(map(len, projects))
    works = [*lost, *(work for each in projects for work in each.read(shares))]
    items = sorted((Item(work, notes_on(work), next_steps(work)) for work in works), key=_urgency)
    teams = sorted({resident.team for work in works for resident in work.residents if resident.team})
    blocked = sorted(_refusals(works), key=lambda each: -each.last)
    spent = {team: spending_of(team_account(team)) for team in teams}
    return Review(page, time.time(), here, items, spent, blocked[:MAX_HOSTS], len(blocked[MAX_HOSTS:]))


def _root_of(folder: str) -> str | None:
    try:
        return worked_project(folder).root
    except Problem as problem:
        if problem.code != "project_refused":  # a home is a fine place to ask from
            raise
        return None


def _need_all(names: Collection[str], known: list[str]) -> None:
    for name in sorted({*names} - {*known}):
        message = f"there is no resident, team or draft {printable(name)}{did_you_mean(name, known)}"
        raise Problem("not_found", message, fix="see `tinny dock ls` and `tinny drafts`", status=NOT_FOUND)


def _urgency(item: Item) -> tuple[bool, bool, str]:
    return all(note.level != STOP for note in item.notes), not item.notes, item.work.name


def _refusals(works: list[Work]) -> list[Refusals]:
    """Since the oldest of the work began. The log does not say which box asked."""
    began = defaultdict[str, list[float]](list)
    for work in works:
        began[work.project] += [each.created for each in (*work.residents, work.draft) if each]
    found: list[Refusals] = []
    for root in (root for root, times in began.items() if times and os.path.isdir(root)):
        since, by_host = min(began[root]), dict[str, Refusals]()
        for entry in audit(root, blocked=True):
            if (moment := datetime.fromisoformat(entry["time"]).timestamp()) >= since:
                host = _host(entry["host"], entry["port"])
                before = by_host[host].times if host in by_host else 0
                by_host[host] = Refusals(root, host, before + 1, moment, entry["why"])
        found += by_host.values()
    return found


def _host(host: str, port: int) -> str:
    return host if port in (80, 443) else str(Endpoint(host, port))
