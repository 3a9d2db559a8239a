"""Asks before a command runs or a file changes. Where nobody can be asked, the call is blocked."""

import json

from tinny.pie.extensions.api import Pie, ToolCallEvent, Verdict

HARMLESS = {"read", "grep", "find", "ls"}


def setup(pie: Pie) -> None:
    pie.add_flag("allow", "Tools that need no approval, separated by commas", default="")
    always: set[str] = set()

    @pie.on("tool_call")
    async def gate(event: ToolCallEvent) -> Verdict | None:
        name = event["toolName"]
        if name in HARMLESS | always | set(str(pie.flag("allow")).split(",")):
            return None
        if not pie.has_ui:
            return {"block": True, "reason": f"{name} needs the user's approval, and nobody is there to give it."}
        shown = event["input"]["command"] if name == "bash" else json.dumps(event["input"], ensure_ascii=False)
        answer = await pie.ui.select(f"Allow {name}?\n{shown}", ["No", "Yes", "Always"], timeout=300)
        if answer == "Always":
            always.add(name)
            pie.ui.set_status("approval", f"allowed: {', '.join(sorted(always))}")
        return None if answer in ("Yes", "Always") else {"block": True, "reason": "The user did not allow this call."}
