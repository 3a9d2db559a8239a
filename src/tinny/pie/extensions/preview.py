"""The flags and providers that extensions add, for `--help` and `--list-models`. No session starts."""

from __future__ import annotations

import contextlib
import os
import sys

from tinny.pie.agent.agent import Agent
from tinny.pie.agent.opening import agent_dir_of
from tinny.pie.context.trust import load_settings
from tinny.pie.hooks import Flag
from tinny.pie.messages import Json
from tinny.pie.options import Options


async def preview(options: Options) -> tuple[dict[str, Flag], dict[str, Json]]:
    agent = Agent(options)
    settings = load_settings(os.path.abspath(options.cwd), agent_dir_of(options), options.approve)
    with contextlib.redirect_stdout(sys.stderr):
        try:
            await agent.extensions.follow(settings)
            return dict(agent.hooks.flags), dict(agent.hooks.providers)
        finally:
            await agent.extensions.load([])
