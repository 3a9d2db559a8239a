"""An agent with one tool of its own and one rule, whose answer is printed as it arrives.

python examples/pie_sdk.py "How many words are in README.md?"
"""

import asyncio
import sys

from tinny.pie.sdk import Agent, Call, Event, Hooks, Json, Options, Tool, ToolResult, text_block


async def count_words(call: Call) -> ToolResult:
    return {"content": [text_block(f"{len(call.arguments['text'].split())} words")]}


async def keep_secrets(event: Json) -> Json | None:
    if event["input"].get("path", "").endswith(".env"):
        return {"block": True, "reason": "That file is private"}
    return None


def show(event: Event) -> None:
    if event["type"] == "message_update" and event["assistantMessageEvent"]["type"] == "text_delta":
        print(event["assistantMessageEvent"]["delta"], end="", flush=True)
    elif event["type"] == "tool_execution_end":
        print(f"[{event['toolName']} {'failed' if event['isError'] else 'done'}]")


async def main(prompt: str) -> str | None:
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    hooks = Hooks()
    hooks.add_tool(Tool({"name": "count_words", "description": "Count words", "parameters": schema}, count_words))
    hooks.on("tool_call", keep_secrets)
    async with Agent(Options(tools=["read", "count_words"], no_session=True), hooks) as agent:
        agent.subscribe(show)
        await agent.prompt(prompt)
        print()
        return agent.failure


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
