"""The tools of a resident that is in a team. They run the box's `tinny-team`, which speaks to the keeper."""

from tinny.base.paths import PIE_BIN
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult, text_result

_SECONDS = 300  # a message may have to wake each member


def team_tools() -> dict[str, Tool]:
    async def members(_: Call) -> ToolResult:
        return await _run("list")

    async def send(call: Call) -> ToolResult:
        to = call.arguments.get("to")
        return await _run(*(("send", to) if to else ("all",)), call.arguments["text"])

    text = {"type": "string", "description": "The message, with all that its reader needs to act on it"}
    to = {"type": "string", "description": "A member's name. Without it, all the others get the message"}
    message = {"type": "object", "properties": {"text": text, "to": to}, "required": ["text"]}
    nothing = {"type": "object", "properties": {}}
    listing, sending = "List your team's members, and what each is doing", "Message one member of your team, or all"
    later = f"{sending}. An answer comes as a new prompt, so end your turn instead of waiting for one."
    return {
        "team_list": Tool({"name": "team_list", "description": listing, "parameters": nothing}, members, listing),
        "team_send": Tool({"name": "team_send", "description": later, "parameters": message}, send, sending),
    }


async def _run(*words: str) -> ToolResult:
    from tinny.pie.tools.process import run_process

    output = bytearray()
    status = await run_process([f"{PIE_BIN}/tinny-team", *words], "/", None, output.extend, _SECONDS)
    text = output.decode(errors="replace").strip()
    if status:
        raise ToolError(text)
    return text_result(text)
