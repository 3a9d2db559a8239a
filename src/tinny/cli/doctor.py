"""`tinny doctor`."""

from typing import Any

from tinny.api.doctor import examine
from tinny.api.prerequisites import Check, repair
from tinny.base.problem import GENERAL
from tinny.base.progress import Progress
from tinny.base.text import printable
from tinny.cli.grammar import Call
from tinny.cli.output import print_json, print_table

_KINDS = ("backend", "runtime", "container-profile")
_ROUNDS = 2  # a box can show that AppArmor is in the way only once bubblewrap is there


def doctor(call: Call) -> int:
    options: dict[str, Any] = {name.replace("-", "_"): call.value(name) for name in _KINDS if call.has(name)}
    checks = _examined(options)
    for _ in range(_ROUNDS):
        if call.has("fix") and repair(checks):
            checks = _examined(options)
    healthy = all(check.ok or not check.required for check in checks)
    if call.json:
        print_json({"ok": healthy, "checks": [check.as_dict() for check in checks]})
    else:
        print_table(("ok" if c.ok else "FAILED" if c.required else "note", c.name, c.finding) for c in checks)
        for fix in dict.fromkeys(check.fix for check in checks if check.fix):
            print("\nTo fix:", "\n".join(map(printable, fix.split("\n"))))
    return 0 if healthy else GENERAL


def _examined(options: dict[str, Any]) -> list[Check]:
    with Progress("trying a real box"):
        return examine(**options)
