"""`tinny audit`."""

from datetime import datetime
from typing import Any

from tinny.api.audit import audit as read_audit
from tinny.base.text import say
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import print_json, print_table
from tinny.config.endpoint import Endpoint
from tinny.gate.spend import Spend


def audit(call: Call) -> None:
    tail = call.value("tail")
    if tail is not None and not (tail.isascii() and tail.isdigit() and len(tail) < 10):
        raise usage_problem(call.command, f"--tail takes a number of entries, not {tail!r}")
    entries = read_audit(
        workspace=call.value("workspace"), blocked=call.has("blocked"), tail=None if tail is None else int(tail)
    )
    if call.json:
        print_json(entries)
    elif entries:
        print_table([("TIME", "OUTCOME", "METHOD", "STATUS", "WHERE", "WHY"), *map(_row, entries)])
        if (spent := sum((Spend.from_json(each["spend"]) for each in entries if "spend" in each), Spend())).requests:
            say(f"these entries come to {spent}")
    else:
        say(f"nothing has {'been blocked' if call.has('blocked') else 'gone through the gate'} in this project")


def _row(entry: dict[str, Any]) -> tuple[object, ...]:
    time = datetime.fromisoformat(entry["time"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    where = f"{Endpoint(entry['host'], entry['port'])}{entry['path']}"
    keys = f"; sent {', '.join(entry['secrets'])}" if entry["secrets"] else ""
    return time, entry["outcome"], entry["method"], entry["status"] or "-", where, entry["why"] + keys
