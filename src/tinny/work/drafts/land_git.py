"""Work out what a landing does to one repository of the user's: its branch, its index and the draft's other refs."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, field
from functools import partial

from tinny.guest.git_side import Change, State
from tinny.work.drafts.bridge import Bridge
from tinny.work.drafts.history import DraftHistory
from tinny.work.drafts.merge import merge, merge_entry
from tinny.work.drafts.merge_renames import find_renames
from tinny.work.drafts.merge_text import MAX_MERGED_BYTES, merge_text
from tinny.work.saved import tree
from tinny.work.saved.tree import Entry

_APART = "the draft's history and yours have parted, as after a switch of branch or a rewrite"


@dataclass
class GitLanding:
    user: State
    change: Change
    objects: set[str] = field(default_factory=set)  # what the user's repository needs for that
    conflicts: dict[str, str] = field(default_factory=dict)  # why, by path; `.git` stands for the history as a whole
    kept: dict[str, str] = field(default_factory=dict)  # by their names in the draft, where its other refs go
    tip: str = ""  # of the branch that it makes, if it does

    def reverse(self, now: State) -> Change:
        """Of as much as was carried out."""
        change, was, staged = self.change, self.user.index or {}, now.index or {}
        refs = {name: (new, old) for name, (old, new) in change.refs.items() if now.refs.get(name) == new}
        index = {path: was.get(path, "") for path, line in change.index.items() if staged.get(path, "") == line}
        return Change(
            (now.head, change.head[0] if now.head == change.head[1] else now.head), now.index_stamp, refs, index
        )


def keep_others(name: str, history: DraftHistory, user: State) -> GitLanding:
    """The part that every way of landing has."""
    landing = GitLanding(user, Change((user.head, user.head), user.index_stamp))
    for ref, tip in history.others.items():
        if user.refs.get(ref) != tip:
            kept = f"refs/tinny/drafts/{name}/{ref.removeprefix('refs/').replace('/', '-')[:100]}-{tip[:10]}"
            landing.kept[ref], landing.change.refs[kept] = kept, (user.refs.get(kept, ""), tip)
            landing.objects.add(tip)
    return landing


def plan_git(name: str, history: DraftHistory, bridge: Bridge) -> GitLanding:
    user = bridge.side.read()
    landing = keep_others(name, history, user)
    if history.moved and (tip := _new_tip(name, history, bridge, landing)) != user.tip:
        if user.operation:
            landing.conflicts[".git"] = f"your {user.operation} is under way"
        elif user.head.startswith("refs/"):
            landing.change.refs[user.head] = (user.tip, tip)
        else:
            landing.change.head = (user.head, tip)
        landing.objects.add(tip)
        _follow_with_index(history, bridge, landing, tip)
    return landing


def _new_tip(name: str, history: DraftHistory, bridge: Bridge, landing: GitLanding) -> str:
    base, ours, theirs = history.start.tip, landing.user.tip, history.now.tip
    heads = [state.head if state.head.startswith("refs/") else "" for state in (history.start, history.now)]
    builds_on_base = bridge.holds(theirs, base)
    if ours == theirs or (builds_on_base and bridge.holds(ours, theirs)):
        return ours
    if ours == base and (builds_on_base or heads[0] == heads[1]):  # an amended commit counts too
        return theirs
    if not (builds_on_base and bridge.holds(ours, base)):
        landing.conflicts[".git"] = _APART
        return ours
    if bridge.holds(theirs, ours):
        return theirs
    merged = merge(
        bridge.changes(base, ours),
        bridge.changes(base, theirs),
        partial(_content, bridge),
        partial(find_renames, read=bridge.read_blob),
    )
    landing.conflicts |= {path: f"{why}, in commits" for path, why in merged.conflicts.items()}
    if merged.conflicts:
        return ours
    with tempfile.TemporaryDirectory() as folder:
        bridge.git("read-tree", ours, GIT_INDEX_FILE=f"{folder}/index")
        files = map(_files_only, merged.changes)
        bridge.side.edit_index(f"{folder}/index", {c.path: _line(c.new, "") for c in files if c.old != c.new})
        return bridge.commit(f"{folder}/index", [ours, theirs], f"Merge the draft {name}")


def _follow_with_index(history: DraftHistory, bridge: Bridge, landing: GitLanding, tip: str) -> None:
    """Only where the branch changes, so that what the user has staged stays staged."""
    index = landing.user.index or {}
    committed = {change.path for change in bridge.changes(history.start.tip, landing.user.tip)}
    for change in map(_files_only, bridge.changes(landing.user.tip, tip)):
        if change.old == change.new:
            continue
        line = index.get(change.path, "")
        staged = _entry(line)
        # What was staged when the draft began is part of what it built on.
        is_as_committed = staged == change.old or change.path in committed
        base = change.old if is_as_committed else _entry(history.first_index.get(change.path, ""))
        merged = merge_entry(base, staged, change.new, lambda *sides: _content(bridge, *sides))
        if isinstance(merged, str):
            landing.conflicts[change.path] = f"{merged}, in what you have staged"
            continue
        landing.change.index[change.path] = _line(merged, line.rpartition(" ")[2].replace("i", ""))
        if merged and merged not in (staged, change.new):
            landing.objects.add(merged.key)


def _content(bridge: Bridge, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if any(int(bridge.git("cat-file", "-s", side.key)) > MAX_MERGED_BYTES for side in (base, ours, theirs)):
        return None
    text = merge_text(*(bridge.read_blob(side.key) for side in (base, ours, theirs)))
    return None if text is None else ours.replace(key=bridge.write_blob(text))


def _files_only(change: tree.Change) -> tree.Change:
    old, new = (None if entry and entry.is_folder else entry for entry in (change.old, change.new))
    return tree.Change(change.path, old, new)


def _entry(line: str) -> Entry | None:
    return Entry(int(line.split(" ")[0], 8), line.split(" ")[1]) if line else None


def _line(entry: Entry | None, flags: str) -> str:
    return f"{entry.mode:o} {entry.key} 0 {flags}" if entry else ""
