"""Put a repository's branches, HEAD and index back, as far as they still are as the run left them."""

from __future__ import annotations

from tinny.base.problem import Problem
from tinny.guest.git_side import Change, GitError, Side, State, lines
from tinny.host.git import Repository
from tinny.work.git.host_side import checked_out_elsewhere, host_side, is_on_the_way, turn_at
from tinny.work.git.merge import BRANCHES
from tinny.work.saved.git_marks import Mark
from tinny.work.saved.git_pins import GITLINK, saved_index
from tinny.work.saved.git_undone import GitUndo
from tinny.work.saved.store import Store

_LATER = "it changed after the run"


def undo_git(
    store: Store, repository: Repository | None, folder: str, before: Mark, after: Mark | None, *, act: bool
) -> GitUndo:
    if repository is None or after is None:
        return _left(folder, "it is gone, or a box could have written it")
    try:
        with host_side(repository) as side, turn_at(side):
            now = side.read()
            partly_undone = {  # as by the undo of a run that overlapped this one
                name: now.refs[name]
                for name, tip in after.branches.items()
                if is_on_the_way(side, before.branches.get(name, ""), now.refs.get(name, ""), tip)
            }
            after = after.replace(branches=after.branches | partly_undone)
            indexes = [_entries(store, side, mark) if before.index != after.index else {} for mark in (before, after)]
            change, left = plan_git(before, after, now, checked_out_elsewhere(side), *indexes)
            if change and now.operation:
                return _left(folder, f"a {now.operation} is under way: end it, and try again")
            if change and not _has_objects(side, change):
                return _left(folder, "git no longer has all that the checkpoint names")
            if act and change:
                side.apply(change, "tinny undo")
    except GitError as error:
        fix = "wait until git is idle, or repair that, and undo again"
        raise Problem(
            "git_failed", f"cannot put back git's state in {repository.work_tree}: {error}", fix=fix
        ) from None
    old, new = (name.removeprefix(BRANCHES) for name in change.head)
    branches = {name.removeprefix(BRANCHES): move for name, move in change.refs.items()}
    return GitUndo(folder, (old, new) if old != new else None, branches, sorted(change.index), left)


def plan_git(
    before: Mark, after: Mark, now: State, elsewhere: set[str], old_index: dict[str, str], new_index: dict[str, str]
) -> tuple[Change, dict[str, str]]:
    """The change, and what is left alone and why."""
    change, left = Change((now.head, now.head), now.index_stamp), {}
    if now.head != before.head != after.head:
        # The second is where a try that was cut short has left it.
        if now.head != after.head or now.tip not in (after.tip, before.branches.get(after.head)):
            left["HEAD"] = _LATER
        elif before.head in elsewhere:
            left["HEAD"] = f"{before.head.removeprefix(BRANCHES)} is checked out in another work tree"
        else:
            change.head = (now.head, before.head)
    for name in sorted(before.branches.keys() | after.branches.keys()):
        old, new, current = before.branches.get(name, ""), after.branches.get(name, ""), now.refs.get(name, "")
        if old in (new, current) or not (new or name == before.head):  # a box deletes no branch, so the user did
            continue
        what = f"branch {name.removeprefix(BRANCHES)}"
        if not old and name != before.head:
            left[what] = "the run made it; `git branch -D` removes it"
        elif name in elsewhere:
            left[what] = "it is checked out in another work tree"
        elif current != new or (name == change.head[1] and name not in (before.head, after.head)):
            left[what] = _LATER
        else:
            change.refs[name] = (current, old)
    head = change.head[1]
    tip = change.refs[head][1] if head in change.refs else now.refs.get(head, "" if head.startswith("refs/") else head)
    index = now.index or {}
    for path in sorted({path for path, _ in old_index.items() ^ new_index.items()}):
        if index.get(path) == old_index.get(path):
            continue
        if tip != before.tip:
            left["the index"] = "it belongs to a commit other than the one before the run"
        elif index.get(path) != new_index.get(path):
            left[f"the index entry of {path}"] = _LATER
        else:
            change.index[path] = old_index.get(path, "")
    return change, left


def _left(folder: str, why: str) -> GitUndo:
    return GitUndo(folder, None, {}, [], {"the repository": why})


def _entries(store: Store, side: Side, mark: Mark) -> dict[str, str]:
    with saved_index(store, mark) as path:
        return side.read_index(path)


def _has_objects(side: Side, change: Change) -> bool:
    rows = (line.split(" ") for entry in change.index.values() for line in entry.split("\n") if line)
    names = [blob for mode, blob, _, flags in rows if mode != GITLINK and not flags]
    names += [new for _, new in (change.head, *change.refs.values()) if new.isalnum()]
    return " missing\n" not in side.git("cat-file", "--batch-check", feed=lines(names))
