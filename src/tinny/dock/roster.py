"""Create, wake, stop, change and remove residents."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from tinny.api import households
from tinny.api.outside import need_host
from tinny.base.files import make_folder, remove_file, remove_tree
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.text import say
from tinny.dock import caps, manifest, power, team_budget
from tinny.dock.drivers.choice import driver_for, speaks_acp
from tinny.dock.looking import show
from tinny.dock.names import MANIFEST, check_name, exists, resident_path
from tinny.dock.status import claim_life, is_alive, read_status
from tinny.dock.team import keep_off, members, rousing, team_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Unpack

    from tinny.api.keywords import BoxKeywords

_FOR_KEYS = ("env", "secret", "profile", "config")  # the box options that bear on which models there are


def spawn(
    name: str,
    folder: str | os.PathLike[str] = ".",
    *,
    agent: str = "pie",
    model: str | None = None,
    thinking: str | None = None,
    system_prompt: str | None = None,
    tools: Sequence[str] | None = None,
    flags: Sequence[str] | None = None,
    session: str | os.PathLike[str] | None = None,
    workspace: str | None = None,
    team: str | None = None,
    max_messages: int | None = None,
    **options: Unpack[BoxKeywords],
) -> dict[str, Any]:
    """Create an idle resident in `folder`, and return what `show` does. `system_prompt` is the text itself."""
    from tinny.dock import settings
    from tinny.host.project import real_folder

    need_host("dock spawn")
    check_name(name)
    driver_for(agent)
    if session is not None and speaks_acp(agent):
        fix = "use --agent pie or pi"
        raise Problem("bad_option", f"{agent} cannot go on from a session file", fix=fix, status=BAD_INPUT)
    new = manifest.Manifest(
        name,
        real_folder(os.fspath(folder)),
        time.time(),
        agent,
        box=settings.box_settings({key: value for key, value in options.items() if key not in caps.KEYWORDS}),
        workspace=workspace,
        team=team,
        fork=None if session is None else settings.session_file(session),
        **settings.agent_settings(model, thinking, system_prompt, tools, flags),
    )
    given = caps.read_caps(dict(options))
    team_budget.check_membership(new, max_messages)
    with _naming(name):
        while exists(name) or not _erase(name):  # a spawn that failed, or an `rm` that was killed, leaves files
            power.await_earlier_spawn(name)
        if team:
            with team_budget.joining(team, given, max_messages):
                _create(new)
        else:
            caps.give(caps.account_of(new), given)
            _create(new)
    return show(name)


def start(name: str) -> dict[str, Any]:
    """Wake it if it is off, and return what `show` does."""
    need_host("dock start")
    manifest.load(name)
    power.wake(name)
    return show(name)


def stop(name: str) -> str:
    """Returns `stopped` when all in its box has ended, or else `already stopped` or `already failed`."""
    need_host("dock stop")
    if not exists(name):  # a damaged manifest must not keep it running
        manifest.load(name)
    before = read_status(name)
    was_on = power.halt(name)
    if team_of(name):
        with rousing(name):
            power.halt(name)  # a message may have woken it just now
            keep_off(name)
    return "stopped" if was_on or before.is_on else f"already {before.state}"


def set(
    name: str,
    *,
    model: str | None = None,
    thinking: str | None = None,
    system_prompt: str | None = None,
    tools: Sequence[str] | None = None,
    flags: Sequence[str] | None = None,
    max_cost: float | str | None = None,
    max_tokens: int | str | None = None,
    max_time: float | str | None = None,
) -> dict[str, Any]:
    """Change what is given, for the next wake, and return what `show` does. Only caps change while it is on."""
    from tinny.dock import settings

    need_host("dock set")
    old = manifest.load(name)
    changes = settings.agent_settings(model, thinking, system_prompt, tools, flags)
    given = caps.read_caps({"max_cost": max_cost, "max_tokens": max_tokens, "max_time": max_time})
    if not (changes or caps.any_given(given)):
        raise Problem("usage", "there is nothing to set", fix="see `tinny help dock set`", status=BAD_INPUT)
    if changes and is_alive(name):
        raise _is_on(name)
    _check_model(old.replace(model=model))
    manifest.update(name, **changes)
    if old.team:
        team_budget.share(old.team, given, None)
    else:
        caps.give(caps.account_of(old), given)
        caps.note_raised(old)
    power.ring(name)
    return show(name)


def rm(name: str, *, force: bool = False) -> str | None:
    """Remove its settings, prompts, log and any home of its own. Its checkpoints and session stay.

    `force` stops it first. Returns its draft if there is one still: only one that it was given unasked, and that has
    no work, goes with it.
    """
    from tinny.dock.places import has_draft

    need_host("dock rm")
    with _naming(name):
        if not os.path.isdir(resident_path(name)):  # a spawn that failed leaves a log
            manifest.load(name)
        if force:
            power.halt(name)
        team, removed = team_of(name), None
        with suppress(Problem):
            removed = manifest.load(name)
        if not _erase(name, keep_records=exists(name) and not removed):
            raise _is_on(name)
        if team:
            team_budget.leave(team)
    if removed and removed.draft and removed.draft == removed.unasked_draft and not removed.workspace:
        from tinny.api.drafts import drop

        with suppress(Problem):  # it has work
            drop(removed.draft, removed.cwd)
            return None
    return removed.draft if removed and has_draft(removed) else None


def _erase(name: str, *, keep_records: bool = False) -> bool:
    """False if it is on."""
    if not (life := claim_life(name)):
        return False
    with life:
        if keep_records:
            _tell_spend(name)
            _keep_records(name)
        remove_file(resident_path(name, MANIFEST))
        caps.own_account(name).remove()
        households.remove_homes(households.of_resident(name))
        remove_tree(resident_path(name))
    return True


def _keep_records(name: str) -> None:
    """Removal is the only way on from a damaged manifest, so it must not cost the queue, the results or the log."""
    import shutil
    import tempfile

    kept = tempfile.mkdtemp(prefix=f"{name}-", dir=make_folder(state_path("dock-damaged-1")))
    shutil.copytree(
        resident_path(name), kept, ignore=shutil.ignore_patterns(power.SOCKET, "*.lock"), dirs_exist_ok=True
    )
    say(f"the damaged settings of {name}, its prompts and its log are kept in {kept}")


def _tell_spend(name: str) -> None:
    """The user is about to spawn it again, and must know what the new caps come on top of."""
    team = team_of(name)
    if not team or members(team) == [name]:
        with suppress(Problem):
            was = (caps.team_account(team) if team else caps.own_account(name)).standing()
            say(f"{f'team {team}' if team else name} had spent {was.total} (caps: {was.caps}); a new one starts at 0")


def _create(new: manifest.Manifest) -> None:
    try:
        power.create(new)
    except Problem as problem:
        if problem.code == "agent_exited" and "model" in problem.message.lower():
            _check_model(new)  # which names the near ones
        raise


def _check_model(wanted: manifest.Manifest) -> None:
    """Any other agent, and a workspace with keys of its own, is asked at the next wake."""
    if wanted.model and not speaks_acp(wanted.agent) and not wanted.workspace:
        from tinny.dock.catalog import check_model

        check_model(wanted.model, wanted.cwd, **{key: value for key, value in wanted.box.items() if key in _FOR_KEYS})


def _naming(name: str) -> Lock:
    return Lock(state_path("locks", f"resident-{check_name(name)}"))


def _is_on(name: str) -> Problem:
    return Problem("resident_on", f"agent {name} is on", fix=f"stop it first: `tinny dock stop {name}`")
