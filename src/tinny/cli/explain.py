"""`tinny explain`."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import wrap
from typing import Any

from tinny.api.box import Box
from tinny.cli.grammar import Call
from tinny.cli.output import print_json, print_table
from tinny.cli.run import box_keywords
from tinny.gate.spend import MEASURE, Caps

_NETWORKS = {
    "allowlist": "only these hosts, through the gate",
    "open": "any public host and these, through the gate",
    "none": "none",
}


def explain(call: Call) -> None:
    box = Box(agent=call.words[0] if call.words else None, preview=True, **box_keywords(call)).explain()
    if call.json:
        return print_json(box)
    user, limits = box["user"], [f"{name} {value}" for name, value in box["limits"].items() if value]
    caps = Caps(**box["caps"])
    print_table(
        [
            *([("Workspace", box["workspace"])] if box["workspace"] else []),
            *(("Project", project) for project in box["projects"]),
            ("Box", f"{box['backend']}, container profile {box['containerProfile']}"),
            *([("Runtime", box["runtime"])] if box["runtime"] else []),
            *([("Where", ", ".join(map(" ".join, box["where"].items())))] if box["where"] else []),
            ("User", f"{user['name']} (uid {user['uid']}), at home in {user['home']}"),
            ("Git", box["git"] or "not a repository"),
            ("Limits", ", ".join(limits) or "none"),
            ("Caps", f"{caps}; tokens are {MEASURE}" if caps.tokens else str(caps)),
            *([("Unmetered", ", ".join(box["unmetered"]))] if box["unmetered"] else []),
        ]
    )
    root = "the system's programs and a public copy of /etc" if box["containerProfile"] == "host" else "the image"
    _section(f"Files, besides {root}", map(_mount, box["mounts"]))
    _section("Hidden", [(cover["path"], cover["why"]) for cover in box["hidden"]])
    hosts = [(each["host"], each["why"] + ("; no uploads" if each["fetchOnly"] else "")) for each in box["allowed"]]
    _section(f"Network: {_NETWORKS[box['network']]}", hosts, always=True)
    _section("Keys that the gate holds", [(s["name"], f"for {', '.join(s['hosts'])}") for s in box["secrets"]])
    _section("Private things that do enter the box", [(thing,) for thing in box["exposed"]])
    _section("Published ports", [(f"localhost:{p['hostPort']}", f"the box's {p['boxPort']}") for p in box["publish"]])
    _section("Variables", _variables(box["variables"]))
    _section("Notes", [(line,) for notice in box["notices"] for line in notice.splitlines()])


def _section(title: str, rows: Any, *, always: bool = False) -> None:
    if (rows := list(rows)) or always:
        print(f"\n{title}")
        print_table(rows, indent="  ")


def _mount(mount: dict[str, Any]) -> Sequence[str]:
    place = mount["target"] if mount["target"] == mount["source"] else f"{mount['target']} (from {mount['source']})"
    return "rw" if mount["writable"] else "ro", mount["why"], place


def _variables(variables: list[dict[str, str]]) -> list[Sequence[str]]:
    names = defaultdict(list)
    for variable in variables:
        names[variable["why"]].append(variable["name"])
    return [("" if at else why, line) for why, group in names.items() for at, line in enumerate(wrap(" ".join(group)))]
