"""Change a draft's files from the host."""

from contextlib import AbstractContextManager, nullcontext

from tinny.work.drafts.record import Draft


def writing_in(draft: Draft) -> AbstractContextManager[str]:
    """Gives the folder to write in, as a box would see it. The caller has claimed the draft."""
    from tinny.backends.bubblewrap_overlay import mounted

    return mounted(draft.mount) if draft.layers else nullcontext(draft.files)
