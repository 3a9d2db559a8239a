"""Close what a resident's last process left open. It is done under its life's lock, so nothing of it runs."""

from __future__ import annotations

from tinny.base.problem import Problem
from tinny.dock import events, prompts
from tinny.dock.manifest import load
from tinny.dock.status import FAILED, STOPPED, Status, claim_life, last_said, publish, read_status

STOPPED_REASON = "the agent was stopped"


def report_interrupted(name: str, reason: str) -> None:
    """It may have done half its work, so only a person can say whether it should run again."""
    for prompt in prompts.pending(name):
        if prompt.state == prompts.RUNNING:
            prompts.finish(name, prompt, prompts.INTERRUPTED, reason=reason, files=_changed(name, prompt.checkpoint))


def drop_queue(name: str) -> None:
    report_interrupted(name, STOPPED_REASON)
    for prompt in prompts.pending(name):
        prompts.finish(name, prompt, prompts.DROPPED, reason=f"{STOPPED_REASON} before it ran")


def finish_stop(name: str) -> None:
    """For one that was told to stop, and was killed before it had."""
    if life := claim_life(name):
        try:
            status = last_said(name) or Status()
            if status.state not in (STOPPED, FAILED):
                drop_queue(name)
                events.append(name, STOPPED, reason="it did not end in time, and was killed")
                publish(name, Status(STOPPED, status.model, status.thinking))
        finally:
            life.release()


def clear_workspace(name: str) -> None:
    """A shared box outlives a resident that is killed, and so does what that has started there."""
    try:
        manifest = load(name)
    except Problem:
        return  # it is damaged, or has never been whole
    if manifest.workspace and read_status(name).state == FAILED and (life := claim_life(name)):
        from tinny.api.box import Box
        from tinny.dock.resident_box import sweep_after
        from tinny.keeper.stopping import stop_box

        with life:
            if not stop_box(manifest.workspace, even_if_held=False):
                with Box(manifest.cwd, workspace=manifest.workspace) as box:
                    sweep_after(name, box)


def _changed(name: str, checkpoint: str | None) -> tuple[str, ...]:
    if checkpoint is None:
        return ()
    from tinny.api.diff import diff

    try:
        manifest = load(name)
        return tuple(each.path for each in diff(manifest.cwd, int(checkpoint), draft=manifest.draft))
    except (OSError, Problem):
        return ()  # the draft has been landed since, or the folder is gone
