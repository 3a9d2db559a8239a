"""What the scripted model does next: reads a request's history, and picks the step of its script that is due."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]

MODIFIERS = ("SLEEP", "USAGE", "FAIL", "THINK", "WITH", "STALL", "CUT")
SCRIPT_LINE = re.compile(
    rf"^[ \t]*(?:(RUN|LOOP|CALL|SAY|STREAM|{'|'.join(MODIFIERS)}):[ \t]*(.*?)|(ECHO|COUNT))[ \t\r]*$", re.M
)
SHELL_TOOLS = ("bash", "exec_command", "shell_command", "shell", "run_shell_command")
HARNESS_NOTE = re.compile(r"<(system-reminder|environment_context)>.*?</\1>", re.S)


class Turn(NamedTuple):
    role: Literal["user", "assistant", "tool"]
    text: str


class Block(NamedTuple):
    """Text, thinking, or a call of `tool` whose JSON arguments are the deltas."""

    kind: Literal["text", "thinking", "call"]
    deltas: list[str]
    tool: str | None = None

    @property
    def whole(self) -> str:
        return "".join(self.deltas)


@dataclass
class Reply:
    """One model turn. `tokens_cached` are read from the cache, and come on top of `tokens_in`."""

    blocks: list[Block]
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0

    @property
    def calls(self) -> bool:
        return any(block.tool for block in self.blocks)


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def result_in(block: Json) -> str | None:
    if "functionResponse" in block:
        return "".join(map(str, block["functionResponse"]["response"].values()))
    result = block if block.get("type") == "tool_result" else block.get("toolResult")
    return None if result is None else text_of(result.get("content"))


def read_turns(body: Json) -> list[Turn]:
    """Reduce the history of any of the APIs to user, assistant and tool turns."""
    items = body.get("messages") or body.get("input") or body.get("contents") or []
    if isinstance(items, str):
        return [Turn("user", items)]
    turns: list[Turn] = []
    for item in items:
        role, kind, content = item.get("role"), item.get("type", ""), item.get("content", item.get("parts"))
        if role in ("assistant", "model") or kind.endswith("_call"):
            if not turns or turns[-1].role != "assistant":  # Responses splits a turn into items
                turns.append(Turn("assistant", ""))
        elif role == "tool" or kind.endswith("_call_output"):
            turns.append(Turn("tool", text_of(item.get("output", content))))
        elif role == "user":
            blocks = content if isinstance(content, list) else []
            turns += [Turn("tool", result) for block in blocks if (result := result_in(block)) is not None]
            if text := HARNESS_NOTE.sub("", text_of(content)).strip():
                turns.append(Turn("user", text))
    return turns


def pick_step(turns: list[Turn]) -> tuple[str, str, dict[str, list[str]]]:
    """Return the verb, argument and modifiers of the step that is due."""
    start = max((i for i, turn in enumerate(turns) if turn.role == "user"), default=None)
    modifiers: dict[str, list[str]] = {}
    if start is None:
        return "SAY", "ok", modifiers
    done = sum(turn.role == "assistant" for turn in turns[start:])
    script = turns[start].text
    if script[:1] == script[-1:] == '"':  # OpenCode quotes a prompt given as an argument
        script = script[1:-1].replace('\\"', '"')
    for verb, argument, bare_verb in SCRIPT_LINE.findall(script):
        if verb in MODIFIERS:
            modifiers.setdefault(verb, []).extend([argument] if verb in ("THINK", "WITH") else argument.split())
        elif done == 0 or verb == "LOOP":
            return verb or bare_verb, argument, modifiers
        else:
            done, modifiers = done - 1, {}
    return "SAY", "ok", modifiers if done == 0 else {}


def offered_tools(body: Json) -> list[Json]:
    offered = body.get("tools") or body.get("toolConfig", {}).get("tools") or []
    return [
        t for one in offered for t in one.get("functionDeclarations", [one.get("function") or one.get("toolSpec", one)])
    ]


def shell_call(body: Json, command: str) -> Block:
    """Call the offered shell tool, shaping the arguments after its schema."""
    for tool in offered_tools(body):
        if tool.get("name", "").lower() in SHELL_TOOLS:
            schema = tool.get("parameters") or tool.get("input_schema") or tool.get("parametersJsonSchema") or {}
            properties = schema.get("properties", {})
            field = "cmd" if "cmd" in properties else "command"
            wants_argv = properties.get(field, {}).get("type") == "array"
            arguments: Json = {field: ["sh", "-c", command] if wants_argv else command}
            if "description" in schema.get("required", []):
                arguments["description"] = "scripted command"
            return Block("call", [json.dumps(arguments)], tool["name"])
    return Block("text", ["no shell tool offered"])


def block_of(verb: str, argument: str, turns: list[Turn], body: Json) -> Block:
    match verb:
        case "RUN" | "LOOP":
            return shell_call(body, argument)
        case "CALL":
            tool, _, arguments = argument.partition(" ")
            return Block("call", [arguments.strip() or "{}"], tool)
        case "ECHO":
            return Block("text", [next((t.text for t in reversed(turns) if t.role == "tool"), "no tool result")])
        case "COUNT":
            return Block("text", [str(sum(turn.role == "user" for turn in turns))])
        case "STREAM":
            return Block("text", [f"w{i} " for i in range(int(argument))])
    return Block("text", [argument])


def build_reply(turns: list[Turn], body: Json, tokens_in: int) -> Reply:
    verb, argument, modifiers = pick_step(turns)
    blocks = [Block("thinking", [words]) for words in modifiers.get("THINK", ())]
    blocks += [block_of("CALL", call, turns, body) for call in modifiers.get("WITH", ())]
    blocks.append(block_of(verb, argument, turns, body))
    estimate = (tokens_in, sum(len(block.whole) for block in blocks) // 4 + 1)
    return Reply(blocks, *(int(n) for n in modifiers.get("USAGE") or estimate))
