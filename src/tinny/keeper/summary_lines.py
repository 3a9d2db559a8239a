"""The lines at the end of a run."""

from __future__ import annotations

import os

from tinny.base.text import count, first_few, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.keeper.summary import Summary
    from tinny.work.git.outcome import GitOutcome

_NAMED_PATHS, _NAMED_BRANCHES, _SUBJECT_LENGTH = 6, 3, 60


def summary_lines(summary: Summary, project: str, workdir: str, *, elsewhere: bool = False) -> list[str]:
    """`elsewhere` says that the user is in another project, where the same numbers name other runs."""
    lines = []
    kinds = {"added": summary.added, "modified": summary.modified, "deleted": summary.deleted}
    if total := sum(map(len, kinds.values())):
        parts = ", ".join(f"{len(paths)} {kind}" for kind, paths in kinds.items() if paths)
        lines.append(f"{count(total, 'file')} changed: {parts}")
    elif summary.unknown:
        lines.append(f"cannot tell which files changed: {summary.unknown}")
    lines += [_commits(outcome, project) for outcome in summary.git if outcome.commits]
    if summary.switched:
        lines.append("your checkout went from {} to {}".format(*summary.switched))
    changed = bool(lines)
    lines = [f"in the draft, {line}" if summary.draft else line for line in lines]
    lines += [line for outcome in summary.git for line in outcome.warnings]
    if summary.lost:
        lost = _briefly([f"{project}/{path}" for path in summary.lost], workdir)
        lines.append(f"the run deleted or replaced {lost}; undo cannot bring back what a tool installs or builds")
    for why in dict.fromkeys(why for _, why in summary.host_runs):
        paths = [f"{project}/{path}" for path, its in summary.host_runs if its == why]
        lines.append(f"check {_briefly(paths, workdir)}: run unasked by {why}")
    lines += summary.set_aside.lines(workdir)
    lines += [*summary.uncarried, *filter(None, [summary.stranded])]
    lines += ["the box was stopped from outside, as by `tinny stop`"] if summary.stopped else []
    there = "from that folder, " if elsewhere else ""
    if (changed and summary.draft) or summary.draft_stays:
        lines.append(f"{there}see it with `tinny diff {summary.draft}`, take it with `tinny land {summary.draft}`")
    elif changed and summary.checkpoint:
        review = f"see it with `tinny diff {summary.checkpoint}`, " if total else ""
        lines.append(f"{there}{review}put it back with `tinny undo {summary.checkpoint}`")
    return [printable(line) for line in lines]


def _commits(outcome: GitOutcome, project: str) -> str:
    branches = ", ".join(outcome.branches[:_NAMED_BRANCHES])
    branches += " and more" if len(outcome.branches) > _NAMED_BRANCHES else ""
    where = f" on {branches}" if branches else ""
    where += "" if outcome.work_tree == project else f" in {os.path.relpath(outcome.work_tree, project)}"
    last, subject = outcome.commits[-1]
    ending = ", ending with" if outcome.commits[1:] else ":"
    return f"{count(len(outcome.commits), 'commit')}{where}{ending} {last[:7]} {subject[:_SUBJECT_LENGTH]}"


def _briefly(paths: list[str], workdir: str) -> str:
    """Many files in one folder are named as one, so that they crowd out no other."""
    folders: dict[str, list[str]] = {}
    for path in paths:
        folders.setdefault(os.path.dirname(path), []).append(path)
    names = []
    for folder, inside in folders.items():
        if len(inside) > _NAMED_PATHS // 2:
            names.append(f"{len(inside)} files in {os.path.relpath(folder, workdir)}/")
        else:
            names += [os.path.relpath(path, workdir) for path in inside]
    return first_few(names, _NAMED_PATHS)
