"""What to take from the spare copy of a view that its box destroyed. `view_layout.py` has the hook that keeps it."""

from __future__ import annotations

from tinny.guest.git_side import Side, State, lines
from tinny.work.git.merge import REMOTES, Agreed, offered


def unseen(host: Side, base: Agreed, spare: State, pins: str) -> State | None:
    """The agreed state, with the tips that the host has never had. All else in a spare may be out of date."""
    refs = {name: tip for name, tip in offered(base, spare).items() if not name.startswith(REMOTES)}
    detached = [] if spare.head.startswith("refs/") or spare.head in refs.values() else [spare.head]
    words, tips = ("rev-list", "--ignore-missing", "--stdin"), lines([*refs.values(), *spare.stashes, *detached])
    lasting = (f"--exclude={pins}*", "--all")
    logged = lines(f"^{tip}" for tip in set(host.git("rev-list", "--walk-reflogs", *lasting).split()))
    present = host.git(*words, "--objects", "--no-walk", "--filter=tree:0", "--no-object-names", feed=tips)
    unreachable = host.git(*words, "--not", *lasting, feed=tips + logged)
    seen = set(present.split()).difference(unreachable.split())
    refs = {name: tip for name, tip in refs.items() if tip not in seen}
    stashes = {tip: text for tip, text in spare.stashes.items() if tip not in seen and tip not in base.stashes}
    detached = [tip for tip in detached if tip not in seen]
    if not (refs or stashes or detached):
        return None
    head = spare.head if spare.head in refs or detached else base.head  # a rebase moves its branch while detached
    index = spare.index if refs.get(head, head) == spare.tip else None
    return State(head, base.refs | refs, index, dict.fromkeys(base.stashes, "") | stashes, base.shallow)
