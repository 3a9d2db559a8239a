"""`tinny checkpoints` and `tinny undo`."""

from tinny.api import undo as api
from tinny.api.runs import ENDED, KILLED
from tinny.base.problem import GENERAL
from tinny.base.text import count, has_terminal, printable, say
from tinny.cli.grammar import Call
from tinny.cli.output import confirm, print_json, print_table
from tinny.work.saved.git_undone import GitUndo

_SHOWN = 30
_MAX_DIGITS = 18


def checkpoints(call: Call) -> None:
    found = api.checkpoints(draft=call.value("draft"))
    if call.json:
        print_json([_plain(each) for each in found])
    elif found:
        print_table([("ID", "TIME", "CHANGED", "RUN"), *map(_row, found)])
    else:
        say("this project has no checkpoints yet; one is taken before each run")


def undo(call: Call) -> int:
    paths, number = list(call.words), None
    if paths and paths[0].isascii() and paths[0].isdigit() and len(paths[0]) <= _MAX_DIGITS:
        number = int(paths.pop(0))
    draft = call.value("draft")
    shown: set[str] = set()

    def ask(plan: api.Undone) -> None:
        lines = _lines(plan, _SHOWN)
        shown.update(lines)
        if not call.json:
            print("\n".join([_heading(plan), *lines]), flush=True)
        elif has_terminal() and not call.has("force"):
            say("\n".join([_heading(plan), *lines]))
        confirm(call, "Undo this?" if has_terminal() else f"undo run {plan.checkpoint.id}?", plan=_document(plan))

    result = api.undo(".", number, paths, draft=draft, dry_run=call.has("dry-run"), confirm=ask)
    if call.json:
        print_json(_document(result))
    elif result.saved_as:
        news = [line for line in _lines(result, _SHOWN) if line not in shown]
        again = f"--draft {draft} {result.saved_as}" if draft else result.saved_as
        print("\n".join([*news, *result.set_aside, f"Done. `tinny undo {again}` takes this back."]))
    else:
        last = [] if result.changes_something else ["Nothing to undo. `tinny checkpoints` lists other runs."]
        print("\n".join([_heading(result), *_lines(result, None), *last]))
    return GENERAL if result.failed else 0


def _plain(checkpoint: api.Checkpoint) -> dict[str, object]:
    return checkpoint.as_dict() | {"time": checkpoint.time.isoformat(timespec="milliseconds")}


def _document(result: api.Undone) -> dict[str, object]:
    return result.as_dict() | {"checkpoint": _plain(result.checkpoint), "git": [each.as_dict() for each in result.git]}


def _row(checkpoint: api.Checkpoint) -> tuple[object, ...]:
    changed = [count(checkpoint.changed, "path")] if checkpoint.changed else []
    changed += ["git"] if checkpoint.git_changed else []
    state = "" if checkpoint.state == ENDED else f"({checkpoint.state}) "
    return checkpoint.id, _time(checkpoint), ", ".join(changed) or "-", state + checkpoint.label


def _time(checkpoint: api.Checkpoint) -> str:
    return checkpoint.time.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def _heading(result: api.Undone) -> str:
    checkpoint = result.checkpoint
    heading = f"Checkpoint {checkpoint.id}, {_time(checkpoint)}, before: {printable(checkpoint.label)}"
    if checkpoint.state == ENDED:
        return heading
    if checkpoint.state == KILLED:
        return f"{heading}\nThat run was killed, so your own changes up to the next checkpoint count as its work."
    return f"{heading}\nThat run is still going."


def _lines(result: api.Undone, limit: int | None) -> list[str]:
    groups = (
        [(action, path) for path, action in result.files.items()],
        [row for each in result.git for row in _git_rows(each)],
        [("leave", f"{path or '.'}: it changed after the run") for path in result.changed_later],
        [("cannot", f"{path or '.'}: {why}") for path, why in (result.cannot | result.failed).items()],
    )
    lines = []
    for rows in groups:
        lines += [f"  {verb:9} {printable(text)}" for verb, text in rows[:limit]]
        if limit and rows[limit:]:
            lines.append(f"  and {len(rows) - limit} more; --dry-run lists them all")
    return lines


def _git_rows(git: GitUndo) -> list[tuple[str, str]]:
    where = f" in {git.folder}" if git.folder else ""
    rows = [("switch", f"HEAD{where} from {git.head[0]} to {git.head[1]}")] if git.head else []
    for name, (old, new) in git.branches.items():
        rows.append(("move", f"branch {name}{where} from {old[:10] or 'nothing'} to {new[:10] or 'nothing'}"))
    rows += [("restore", f"the index{where}, at {count(len(git.index), 'path')}")] if git.index else []
    return rows + [("leave", f"{what}{where}: {why}") for what, why in git.left.items()]
