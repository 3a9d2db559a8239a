"""Lets the model hand tasks to sub-agents. Each has a context of its own, and only its answer comes back."""

import asyncio
from typing import Annotated

from tinny.pie.extensions.api import Call, Json, Pie, ToolResult, text_of, text_result
from tinny.pie.sdk import Agent, Hooks, Options
from tinny.pie.session.tokens import add_usage

AT_ONCE = 4


def setup(pie: Pie) -> None:
    room = asyncio.Semaphore(AT_ONCE)

    def subagent() -> Agent:
        """It has the parent's model and tools, and its calls pass the parent's hooks, such as an approval gate."""
        parent, hooks = pie.agent, Hooks()
        hooks.tools = {name: tool for name, tool in parent.briefing.active_tools().items() if name != "delegate"}
        hooks.providers = parent.hooks.providers
        hooks.on("tool_call", lambda event: parent.hooks.through("tool_call", **event))
        hooks.on("tool_result", lambda event: parent.hooks.through("tool_result", **event))
        model = parent.choice.required()
        options = Options(
            cwd=pie.cwd,
            agent_dir=parent.options.agent_dir,
            approve=pie.is_project_trusted,
            provider=model["provider"],
            model=model["id"],
            api_key=parent.options.api_key,
            thinking=pie.thinking_level,
            tools=list(hooks.tools),
            no_session=True,
            no_extensions=True,
        )
        return Agent(options, hooks, parent.warn)

    @pie.tool()
    async def delegate(
        call: Call, tasks: Annotated[list[str], "Each must say all that is needed: a sub-agent sees nothing else"]
    ) -> ToolResult:
        """Give independent tasks to sub-agents, which work on them side by side and report back."""
        reports, usage = ["(working)"] * len(tasks), Json()

        def so_far() -> ToolResult:
            return text_result("\n\n".join(f"Task {number}: {report}" for number, report in enumerate(reports, 1)))

        async def work(index: int) -> None:
            async with room, subagent() as agent:
                reply = await agent.prompt(tasks[index])
                reports[index] = f"failed: {agent.failure}" if agent.failure or not reply else text_of(reply["content"])
                for entry in agent.session.entries:
                    add_usage(usage, entry.get("message", {}).get("usage", {}))
            call.update(so_far())

        async with asyncio.TaskGroup() as group:  # an abort cancels them all
            for index in range(len(tasks)):
                group.create_task(work(index))
        return {**so_far(), "usage": usage}
