"""Decide, from the last agreed state and the two sides, what each side becomes. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from tinny.guest.git_side import Change, State
from tinny.work.saved.tree import folders_above

BRANCHES, REMOTES, KEPT = "refs/heads/", "refs/remotes/", "refs/tinny/conflicts/"
# No others come back: refs/replace, for one, would change what the host's history seems to be.
_FROM_BOX = (BRANCHES, REMOTES, "refs/tags/", "refs/notes/")
_BOTH = "was changed on the host and in the box at once"
_ELSEWHERE = "is checked out in another work tree"


@dataclass
class Agreed:
    """The last state that the box had, and that the host has taken in."""

    head: str
    refs: dict[str, str]  # with those that the box has deleted since
    index: dict[str, str]
    stashes: list[str]
    shallow: list[str]
    own_stashes: list[str] = field(default_factory=list)  # those that this box made

    @property
    def tip(self) -> str:
        return self.refs.get(self.head, "") if self.head.startswith("refs/") else self.head


@dataclass
class Merge:
    host: Change
    box: Change
    halfway: Agreed  # once the host has changed
    agreed: Agreed  # once the box has too
    lost: dict[str, tuple[str, str]] = field(default_factory=dict)  # by ref or HEAD: the box's tip, and why it lost
    lost_entries: dict[str, str] = field(default_factory=dict)


def offered(base: Agreed, box: State) -> dict[str, str]:
    """The refs that the box has made or moved."""
    return {
        name: value for name, value in box.refs.items() if name.startswith(_FROM_BOX) and value != base.refs.get(name)
    }


def changed_entries(before: dict[str, str], after: dict[str, str] | None) -> dict[str, str]:
    """A missing index, like a missing ref, deletes nothing."""
    if after is None:
        return {}
    return {path: after.get(path, "") for path, _ in before.items() ^ after.items()}


def merge(base: Agreed, host: State, box: State, elsewhere: Collection[str], *, hold: bool) -> Merge:
    """`elsewhere` are the branches of other work trees. `hold` leaves HEAD, its branch and the index alone."""
    result = Merge(
        Change((host.head, host.head), host.index_stamp),
        Change((box.head, box.head), box.index_stamp),
        halfway=replace(base, refs=dict(base.refs)),
        agreed=replace(base, refs=dict(base.refs)),
    )
    held = {base.head, host.head, box.head, host.rebasing, box.rebasing} if hold else set()
    refs = _merge_refs(result, base, host, box, elsewhere, held)
    if not hold:
        _merge_head(result, base, host, box, elsewhere, refs)
        _merge_index(result, base, host, box)
    _merge_stashes(result, base, host, box)
    return result


def _merge_refs(
    result: Merge, base: Agreed, host: State, box: State, elsewhere: Collection[str], held: set[str]
) -> dict[str, str]:
    """Returns the refs that the host will have."""
    refs, moved = dict(host.refs), {name: value for name, value in offered(base, box).items() if name not in held}
    blocked = _clashing(moved.keys() - host.refs.keys(), host.refs)
    for name, value in moved.items():
        ours = host.refs.get(name, "")
        why = _BOTH if ours != base.refs.get(name, "") else _ELSEWHERE if name in elsewhere else ""
        why = why or ("clashes with a name on the host" if name in blocked else "")
        if not why:
            result.host.refs[name], refs[name] = (ours, value), value
        elif ours != value and not name.startswith(REMOTES):  # those can be fetched again
            result.lost[name] = (value, why)
    result.halfway.refs |= moved
    for name in (refs.keys() | result.halfway.refs.keys()) - held:
        value = refs.get(name, "")
        if name.startswith((*_FROM_BOX, KEPT)):
            if value not in (result.halfway.refs.get(name, ""), box.refs.get(name, "")):
                result.box.refs[name] = (box.refs.get(name, ""), value)
            if value:
                result.agreed.refs[name] = value
            else:
                result.agreed.refs.pop(name, None)
    return refs


def _merge_head(
    result: Merge, base: Agreed, host: State, box: State, elsewhere: Collection[str], refs: dict[str, str]
) -> None:
    head = host.head
    if box.head not in (base.head, host.head) and host.head == base.head:
        head = box.head
        if box.head in elsewhere or (box.tip and box.head.startswith("refs/") and box.head not in refs):
            head = box.tip or host.head  # the files are those of that commit by now
            why = _ELSEWHERE if box.head in elsewhere else result.lost.get(box.head, ("", "is gone on the host"))[1]
            result.lost[box.head] = (box.tip, f"{why}, so HEAD is detached")
    ours, before, theirs = ((side.head, side.tip) for side in (host, base, box))
    if len({ours, before, theirs}) == 3 and box.tip and box.head not in result.lost:
        result.lost["HEAD"] = (box.tip, _BOTH)
    result.host.head, result.box.head = (host.head, head), (box.head, head)
    result.halfway.head, result.agreed.head = box.head, head


def _merge_index(result: Merge, base: Agreed, host: State, box: State) -> None:
    ours, theirs = changed_entries(base.index, host.index), changed_entries(base.index, box.index)
    blocked = _clashing((path for path in theirs if theirs[path]), {path for path in ours if ours[path]})
    taken = {path: entry for path, entry in theirs.items() if path not in ours and path not in blocked}
    result.lost_entries = {
        path: entry for path, entry in theirs.items() if path not in taken and entry != ours.get(path)
    }
    index = {path: entry for path, entry in (base.index | ours | taken).items() if entry}
    result.host.index = changed_entries(host.index or {}, index) if taken else {}
    result.box.index = changed_entries(box.index or {}, index)
    result.halfway.index, result.agreed.index = base.index if box.index is None else box.index, index


def _merge_stashes(result: Merge, base: Agreed, host: State, box: State) -> None:
    """A box drops only its own stashes, and while it has one, no other is put on top for it to pop by mistake."""
    known = set(base.stashes)
    added = {commit: text for commit, text in box.stashes.items() if commit not in known and commit not in host.stashes}
    result.host.add_stashes = added
    result.host.drop_stashes = [commit for commit in base.own_stashes if commit not in box.stashes]
    result.box.drop_stashes = [commit for commit in box.stashes if commit in known and commit not in host.stashes]
    own = [commit for commit in base.own_stashes if commit in box.stashes and commit in host.stashes] + list(added)
    known |= box.stashes.keys()
    if not own:
        result.box.add_stashes = {commit: text for commit, text in host.stashes.items() if commit not in known}
    result.halfway.own_stashes = result.agreed.own_stashes = own
    result.halfway.stashes = sorted(known.difference(result.host.drop_stashes))
    result.agreed.stashes = [*(c for c in result.halfway.stashes if c in host.stashes), *added, *result.box.add_stashes]


def _clashing(names: Iterable[str], others: Collection[str]) -> set[str]:
    """The names that would be a folder above one of `others`, or lie below one."""
    folders = {folder for other in others for folder in folders_above(other)}
    return {name for name in names if name in folders or any(folder in others for folder in folders_above(name))}
