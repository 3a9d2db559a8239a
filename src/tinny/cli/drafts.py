"""`tinny drafts`, `tinny land` and `tinny drop`."""

from dataclasses import asdict

from tinny.api import drafts as api
from tinny.base.problem import Problem
from tinny.base.text import count, first_few, has_terminal, printable, say
from tinny.cli.grammar import Call
from tinny.cli.output import confirm, print_json, print_table

_SHOWN = 30
_NAMED = 3


def drafts(call: Call) -> None:
    found = api.drafts()
    if call.json:
        print_json([asdict(each) | {"created": each.created.isoformat(timespec="milliseconds")} for each in found])
    elif found:
        print_table([("NAME", "MADE", "BOX", "FILES", "COMMITS", "CONFLICTS"), *map(_row, found)])
    else:
        say("this project has no drafts; `--draft NAME` starts a box on one")


def land(call: Call) -> None:
    name = call.words[0]

    def ask(plan: api.Landed) -> None:
        if not call.json:
            print(_plan_text(plan, _SHOWN), flush=True)
        elif has_terminal() and not call.has("force"):
            say(_plan_text(plan, _SHOWN))
        confirm(call, "Land this?" if has_terminal() else f"land the draft {name}?", plan=asdict(plan))

    result = api.land(name, branch=call.has("branch"), dry_run=call.has("dry-run"), confirm=ask)
    if call.json:
        print_json(asdict(result))
    elif call.has("dry-run"):
        print(_plan_text(result, None))
    else:
        words = ["Landed."]
        words += [f"`git merge {result.branch}` merges it."] if result.branch else []
        undos = ", then ".join(f"`tinny undo {number}`" for number in (result.saved_as, *result.killed_tries))
        words += [f"{undos} takes this back."] if result.saved_as else []
        words += [f"The draft stays until `tinny drop {name}`."] if result.left_behind else []
        print("\n".join([*result.set_aside, " ".join(words)]))


def drop(call: Call) -> None:
    name = call.words[0]
    try:
        api.drop(name, force=call.has("force"))
    except Problem as problem:
        if problem.code != "confirmation_required" or not has_terminal():
            raise
        say(problem.message)
        confirm(call, "Drop it for good?")
        api.drop(name, force=True)
    if call.json:
        print_json({"dropped": name})
    else:
        print(f"Dropped {name}.")


def _row(draft: api.Draft) -> tuple[object, ...]:
    conflicts = first_few(sorted(draft.conflicts), _NAMED)
    made = draft.created.astimezone().strftime("%Y-%m-%d %H:%M")
    return draft.name, made, "running" if draft.in_use else "-", len(draft.files), draft.commits, conflicts or "-"


def _plan_text(plan: api.Landed, limit: int | None) -> str:
    what = f"the branch {plan.branch}" if plan.branch else count(len(plan.files), "file")
    lines = [f"Draft {plan.name}: {count(plan.commits, 'commit')}, {what}"]
    for rows in (
        [(status, path) for path, status in plan.files.items()],
        [("check", f"{path}: run unasked by {why}") for path, why in plan.host_runs.items()],
        [("withhold", f"{path}: git would act on it") for path in plan.withheld],
        [("keep", ref) for ref in plan.kept_refs],
        [("leave", f"{path}: only the draft can hold it") for path in plan.left_behind],
    ):
        lines += [f"  {verb:9} {printable(text)}" for verb, text in rows[:limit]]
        if limit and rows[limit:]:
            lines.append(f"  and {len(rows) - limit} more; --dry-run lists them all")
    return "\n".join(lines)
