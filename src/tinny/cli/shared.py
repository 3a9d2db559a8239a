"""`tinny list`, `stop`, `delete` and `cleanup`."""

from __future__ import annotations

from tinny.api import shared
from tinny.base.problem import Problem
from tinny.base.progress import Progress
from tinny.base.text import count, has_terminal, printable, say, size_text
from tinny.cli.grammar import Call
from tinny.cli.output import confirm, print_json, print_table
from tinny.dock.names import all_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def list_boxes(call: Call) -> None:
    rows = shared.list_boxes()
    if call.json:
        print_json(rows)
    elif rows:
        print_table([("WORKSPACE", "PROFILE", "STATUS", "SESSIONS", "PROJECTS", "STOPS IN"), *map(_cells, rows)])
    else:
        say("there is no workspace, and no box is running; make one with `tinny create`")
    for row in rows:
        if "error" in row:
            say(row["error"])
    if not call.json and (residents := len(all_names())):
        say(f"`tinny dock ls` lists {count(residents, 'resident')}; those that are on have boxes here")


def _cells(row: dict[str, Any]) -> list[object]:
    left = None if row["shutdownMs"] is None else f"{round(row['shutdownMs'] / 1000)}s"
    left = f"after {', '.join(row['working'])}" if "working" in row else left
    cells = (row["name"] or row["folder"], row["profile"], row["status"], row["sessions"], row["projects"], left)
    return ["-" if cell is None else cell for cell in cells]


def stop(call: Call) -> None:
    name, force = call.words[0], call.has("force")
    stopping = Progress(f"stopping {name}")
    try:
        with stopping:
            result = shared.stop(name, force=force, kill=force, dry_run=call.has("dry-run"))
    except Problem as problem:
        if problem.code != "confirmation_required":
            raise
        confirm(call, f"{problem.message}; go ahead?")
        with stopping:
            result = shared.stop(name, force=True)
    if call.json:
        print_json(result)
    elif result["action"] != "stopped" and result["status"] == "stopped":
        print(printable(f"{name} is not running"))
    else:
        ending = f", ending {count(result['sessions'], 'session')}" if result["sessions"] else ""
        print(printable(f"{'Would stop' if call.has('dry-run') else 'Stopped'} {name}{ending}"))


def delete(call: Call) -> None:
    name = call.words[0]
    result = shared.delete(name, dry_run=True)
    parts = [result["file"], *(f"{each['path']} ({size_text(each['bytes'])})" for each in result["savedState"])]
    parts = [*(["its running box"] if result["status"] == "running" else []), *parts]

    def what() -> str:
        return f"the workspace {name}: {', '.join([*parts, *map(_named, result['images'])])}"

    if not call.has("dry-run"):
        if result["sessions"]:
            raise shared.in_use(name)
        confirm(call, f"Delete {what()}?")
        with Progress(f"deleting {name}"):
            result = shared.delete(name)
    if call.json:
        print_json(result)
    else:
        print(printable(f"{'Would delete' if call.has('dry-run') else 'Deleted'} {what()}"))
        for entry in result["keptImages"]:
            print(f"Kept {_entry(entry)}")


def cleanup(call: Call) -> None:
    from tinny.api.shared_cleanup import cleanup as clean

    everything, dry_run = call.has("all"), call.has("dry-run")
    with Progress("cleaning up"):
        result = clean(everything=everything, dry_run=dry_run or not call.has("force"))
    if not dry_run and not call.has("force"):
        if result["removed"] and has_terminal():
            say("\n  ".join(["this would remove", *map(_entry, result["removed"])]))
        if result["removed"] or not has_terminal():
            confirm(call, "Remove all of tinny's configuration and data?" if everything else "Clean up?")
        with Progress("cleaning up"):
            result = clean(everything=everything)
    if call.json:
        return print_json(result)
    for entry in result["removed"]:
        print(f"{'Would remove' if dry_run else 'Removed'} {_entry(entry)}")
    for entry in result["kept"]:
        print(f"Kept {_entry(entry)}")
    if not result["removed"]:
        print("Nothing to remove")


def _entry(entry: dict[str, Any]) -> str:
    size = f" ({size_text(entry['bytes'])})" if "bytes" in entry else ""
    return printable(f"{_named(entry)}{size}: {entry['why']}")


def _named(entry: dict[str, Any]) -> str:
    return f"{entry['engine']}'s image {entry['image']}" if "image" in entry else str(entry["path"])
