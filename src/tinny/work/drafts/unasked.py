"""Drafts that go with their box if they have no work. Each is marked until that is settled, in case of a kill."""

from __future__ import annotations

from tinny.base.files import list_folder, remove_file, write_atomic
from tinny.base.problem import Problem
from tinny.plan.draft import drafts_folder


def mark(state: str, name: str, *, is_unasked: bool) -> None:
    """One that the user names is theirs from then on."""
    if is_unasked:
        write_atomic(f"{_marks(state)}/{name}", "", durable=False)
    else:
        remove_file(f"{_marks(state)}/{name}")


def marked(state: str) -> list[str]:
    return list_folder(_marks(state))


def remove_if_empty(state: str, name: str) -> bool:
    """The caller has claimed it, and its box has ended. Returns whether the draft is gone."""
    from tinny.work.drafts.contents import Contents
    from tinny.work.drafts.making import remove_draft
    from tinny.work.drafts.record import read_draft
    from tinny.work.saved.checkpoints import store_folder
    from tinny.work.saved.snapshot import store_lock

    try:
        with store_lock(store_folder(state)):
            stays = (draft := read_draft(state, name)) and Contents(draft).has_work
        if not stays:
            remove_draft(state, name)
        mark(state, name, is_unasked=False)
    except (OSError, Problem):
        return False
    return not stays


def _marks(state: str) -> str:
    return f"{drafts_folder(state)}/unasked"
