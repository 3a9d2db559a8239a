"""pie in your own asyncio program. It runs on the host, with no box, unless your program is in one."""

from tinny.base.problem import Problem
from tinny.pie.agent.agent import Agent
from tinny.pie.agent.switching import clone, fork, navigate, new_session, switch_session
from tinny.pie.events import Event
from tinny.pie.hooks import Command, Hooks
from tinny.pie.messages import AssistantMessage, Image, Json, Message, text_block, text_of
from tinny.pie.options import Options
from tinny.pie.tools.protocol import Call, Tool, ToolError, ToolResult

__all__ = [
    "Agent",
    "AssistantMessage",
    "Call",
    "Command",
    "Event",
    "Hooks",
    "Image",
    "Json",
    "Message",
    "Options",
    "Problem",
    "Tool",
    "ToolError",
    "ToolResult",
    "clone",
    "fork",
    "navigate",
    "new_session",
    "switch_session",
    "text_block",
    "text_of",
]
