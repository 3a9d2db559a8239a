"""`tinny allow`."""

from tinny.api.allow import change_hosts, list_hosts
from tinny.base.text import printable, say
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import print_json, print_table


def allow(call: Call) -> None:
    folder, remove = None if call.has("global") else ".", call.has("remove")
    if call.has("global") and call.has("workspace"):
        raise usage_problem(call.command, "give either --global or --workspace")
    if not call.words:
        if remove:
            raise usage_problem(call.command, "--remove needs a host")
        return _list(call, folder)
    change = change_hosts(call.words, folder, workspace=call.value("workspace"), remove=remove)
    if call.json:
        return print_json({"action": "removed" if remove else "allowed", **change.as_dict()})
    boxes = f"{change.boxes} running {'box' if change.boxes == 1 else 'boxes'}"
    done = f"{'Removed' if remove else 'Allowed'} {', '.join(change.hosts)} for {change.project or 'every project'}"
    print(printable(f"{done}; {boxes} took it" if change.boxes else done))
    for warning in change.warnings:
        say(warning)


def _list(call: Call, folder: str | None) -> None:
    hosts = list_hosts(folder, workspace=call.value("workspace"))
    if call.json:
        print_json({"hosts": [host.as_dict() for host in hosts]})
    elif hosts:
        print_table([(host.host, host.scope) for host in hosts])
    else:
        say("no host has been added; `tinny explain` shows those that are allowed by default")
