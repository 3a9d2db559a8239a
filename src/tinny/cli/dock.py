"""The commands of `tinny dock`. They print text, piped or not, unless given --json."""

from __future__ import annotations

import os
import sys

from tinny import dock
from tinny.base.problem import GENERAL, Problem
from tinny.base.progress import Progress
from tinny.base.text import has_terminal, printable, say
from tinny.cli import dock_lines
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import confirm, print_json, print_table, show_problem
from tinny.dock import manifest
from tinny.dock.names import check_name, exists
from tinny.dock.team import known_members

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tinny.dock.status import Status

    _Outcome = tuple[dict[str, Any], str]  # as JSON, and as a line

_MAX_SYSTEM_PROMPT = 1 << 20


def spawn(call: Call) -> None:
    from tinny.cli.run import box_keywords, plan_box

    if (name := call.value("name")) is None:
        raise usage_problem(call.command, "--name is missing")
    check_name(name)
    agent, settings = call.value("agent"), _settings(call)
    agent = "pie" if agent is None else agent
    if has_terminal() and not exists(name):  # a person can trust the project file, or install the agent, on the spot
        for notice in plan_box(call, agent).spec.notices:
            say(notice)
    settings |= {"team": call.value("team"), "max_messages": _number(call, "max-messages")}
    with Progress(f"starting {name}"):
        shown = dock.spawn(name, agent=agent, session=call.value("session"), **settings, **box_keywords(call))
    _print(call, *_state(shown))


def start(call: Call) -> int:
    return _for_each(call, "starting", _names(call), lambda name: _state(dock.start(name)), lone=True)


def change(call: Call) -> None:
    from tinny.cli.run import box_keywords

    if team := _team_instead(call):
        if any(value is not None for value in _settings(call).values()):
            raise usage_problem(call.command, "a team has only caps and --max-messages")
        reached = dock.set_team(team, max_messages=_number(call, "max-messages"), **box_keywords(call))
        shown: dict[str, Any] = {"team": team, "result": "updated", "capReached": reached}
    elif call.has("max-messages"):
        raise usage_problem(call.command, "--max-messages goes with --team")
    else:
        shown = dock.set(call.words[0], **_settings(call), **box_keywords(call))
    _print(call, shown, f"team {team} updated" if team else f"{shown['name']} updated")
    if shown["capReached"] and not call.json:
        say(f"it cannot work: {shown['capReached']}")


def stop(call: Call) -> int:
    return _for_each(call, "stopping", _names(call), lambda name: _outcome(name, dock.stop(name)))


def rm(call: Call) -> int:
    def remove(name: str) -> _Outcome:
        draft = dock.rm(name, force=True)
        if draft and draft not in kept:
            kept.append(draft)
        return _outcome(name, "removed", keptDraft=draft)

    kept: list[str] = []
    # One name may be that of a spawn that failed, which leaves only a log.
    names = list(call.words) if len(call.words) == 1 and not call.has("team") else _names(call)
    if all(map(exists, names)):
        confirm(call, f"Stop and remove {', '.join(names)}, with prompts and logs? Drafts and sessions stay.")
    status = _for_each(call, "removing", names, remove, lone=True)
    for draft in () if call.json else kept:
        say(f"the draft {draft} is kept, for `tinny land {draft}` or `tinny drop {draft}`")
    return status


def send(call: Call) -> None:
    name, *words = call.words
    if call.has("file") == bool(words):
        raise usage_problem(call.command, "give the prompt as text or with --file" + (", not both" if words else ""))
    text = " ".join(words) if words else _prompt_in(call.values["file"][-1])
    with Progress(f"waking {name}"):
        prompt_id = dock.send(name, text, until=call.value("until"), rounds=_number(call, "rounds"))
    if not call.has("wait"):
        return _print(call, {"name": name, "id": prompt_id}, prompt_id)
    print(prompt_id, file=sys.stderr, flush=True)
    _wait(call, name, prompt_id)


def wait(call: Call) -> None:
    if team := _team_instead(call):
        return _wait_team(call, team)
    if not call.words[1:]:
        fix = f"give the one that `send` printed; `tinny dock show {call.words[0]} --prompts` lists them"
        raise Problem("usage", "the prompt's ID is missing", fix=fix)
    _wait(call, *call.words)


def ls(call: Call) -> None:
    rows = dock.ls()
    if call.json:
        print_json(rows)
    elif rows:
        heading = [("name", "state", "model", "age", "")] if os.isatty(1) else []
        print_table([*heading, *map(dock_lines.ls_cells, rows)])
    elif os.isatty(1):
        say("there is no resident; create one with `tinny dock spawn --name NAME`")


def show(call: Call) -> None:
    if not call.has("prompts"):
        shown = dock.show(call.words[0])
        return _print(call, shown, *dock_lines.show_lines(shown))
    records = dock.history(call.words[0])
    if call.json:
        print_json([record.as_dict() for record in records])
    else:
        print_table([dock_lines.PROMPT_COLUMNS, *map(dock_lines.prompt_cells, records)])


def logs(call: Call) -> None:
    line = dock_lines.raw_line if call.has("raw") or call.json else dock_lines.event_line
    for event in dock.logs(call.words[0], tail=_number(call, "tail"), follow=call.has("follow")):
        print(line(event), flush=call.has("follow"))


def compact(call: Call) -> None:
    name, *words = call.words
    with Progress(f"compacting {name}"):
        dock.compact(name, " ".join(words))
    _done(call, "compacted")


def answer(call: Call) -> None:
    name, *words = call.words
    if call.has("deny") == bool(words):
        raise usage_problem(call.command, "give either the answer or --deny")
    dock.answer(name, " ".join(words) if words else None)
    _done(call, "answered" if words else "denied")


def abort(call: Call) -> None:
    dock.abort(call.words[0])
    _done(call, "aborted")


def models(call: Call) -> None:
    rows = dock.models(search := "".join(call.words))
    if call.json:
        return print_json(rows)
    if not rows:
        message = f"no model with a key matches {search!r}" if search else "no model has a key"
        raise Problem("no_model", message, fix="set a key such as ANTHROPIC_API_KEY, or use /login in `tinny pie`")
    print_table([("model", "context", "max-out", "thinking", "images"), *map(dock_lines.model_cells, rows)])


def skill(call: Call) -> None:
    if call.json:
        return print_json({"skill": dock.skill()})
    print(dock.skill(), end="")


def _wait(call: Call, name: str, prompt_id: str) -> None:
    def note(status: Status) -> None:
        progress.detail = "on an earlier prompt" if status.prompt not in (None, prompt_id) else status.state
        if status.state in ("waiting", "blocked", "not-responding") and status.reason:
            say(printable(f"{name} is {status.state}: {status.reason}"))

    with Progress(f"waiting for {name}") as progress:
        prompt = dock.wait(name, prompt_id, on_status=note if os.isatty(2) else None)
    if call.json:
        print_json(prompt.as_dict())
        sys.stdout.flush()  # nothing does so after a problem
    if problem := dock_lines.why_not_done(name, prompt):
        raise problem
    if not call.json and (text := prompt.result):
        text = dock_lines.as_text(text) if os.isatty(1) else text
        sys.stdout.buffer.write((text if text.endswith("\n") else f"{text}\n").encode(errors="replace"))


def _wait_team(call: Call, team: str) -> None:
    def note(at_work: str) -> None:
        say(printable(f"at work: {at_work}"))

    with Progress(f"waiting for team {team}"):
        rest = dock.wait_team(team, on_work=note if os.isatty(2) else None)
    _print(call, rest.as_dict(), *(f"{name} {state}" for name, state in rest.states.items()))
    if rest.troubles:
        sys.stdout.flush()
        lines = [f"team {team} has not finished", *(f"  {dock_lines.briefly(line, 400)}" for line in rest.troubles)]
        raise Problem("team_unfinished", "\n".join(lines), fix=rest.fix or "")


def _team_instead(call: Call) -> str | None:
    """The value of --team, which takes the place of NAME."""
    if (team := call.value("team")) is None:
        if not call.words:
            raise usage_problem(call.command, "NAME is missing")
        return None
    if call.words:
        raise usage_problem(call.command, "give NAME or --team, not both")
    return check_name(team, "team")


def _settings(call: Call) -> dict[str, Any]:
    from tinny.dock.settings import text_in

    if call.has("tools") and call.has("no-tools"):
        raise usage_problem(call.command, "--tools cannot go with --no-tools")
    file = call.value("system-prompt")
    return {
        "model": call.value("model"),
        "thinking": call.value("thinking"),
        "system_prompt": None if file is None else text_in(file, _MAX_SYSTEM_PROMPT),
        "tools": () if call.has("no-tools") else call.value("tools"),
        "flags": call.values.get("x"),
    }


def _prompt_in(path: str) -> str:
    from tinny.dock.prompts import MAX_PROMPT_BYTES
    from tinny.dock.settings import text_in

    return text_in(path, MAX_PROMPT_BYTES)


def _names(call: Call) -> list[str]:
    """Those given, or the team's. All are checked first, so that one wrong name changes nothing."""
    if team := _team_instead(call):
        return known_members(team)
    for at, name in enumerate(call.words):
        if not exists(name):
            manifest.load(name)
        if name in call.words[:at]:
            raise usage_problem(call.command, f"{name} is named twice")
    return list(call.words)


def _for_each(call: Call, doing: str, names: list[str], act: Callable[[str], _Outcome], *, lone: bool = False) -> int:
    """One that fails holds up no other. With `lone`, the JSON for a single NAME is no list."""
    results = []
    for name in names:
        try:
            with Progress(f"{doing} {name}"):
                data, line = act(name)
        except Problem as problem:
            if len(call.words) == 1:
                raise
            show_problem(problem, as_json=call.json)
            continue
        results.append(data)
        if not call.json:
            print(printable(line), flush=True)
    if call.json:
        print_json(results[0] if lone and len(call.words) == 1 else results)
    return GENERAL if len(results) < len(names) else 0


def _number(call: Call, option: str) -> int | None:
    if (text := call.value(option)) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise usage_problem(call.command, f"--{option} takes a whole number, not {text[:40]!r}")
    return int(text)


def _state(shown: dict[str, Any]) -> _Outcome:
    return shown, f"{shown['name']} {shown['state']} {shown['model'] or '-'}"


def _outcome(name: str, result: str, **more: object) -> _Outcome:
    return {"name": name, "result": result, **more}, f"{name} {result}"


def _done(call: Call, result: str) -> None:
    _print(call, *_outcome(call.words[0], result))


def _print(call: Call, data: object, *lines: str) -> None:
    if call.json:
        print_json(data)
    else:
        print(*map(printable, lines), sep="\n")
