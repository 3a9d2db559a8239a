"""The built-in slash commands, by name. It is imported after the first paint.

Keys run `model`, `new`, `tree`, `fork`, `resume` and `copy`, and `--resume` runs `resume`.
"""

from __future__ import annotations

from tinny.pie.tui.screen import Screen, SlashCommand


async def _quit(screen: Screen, _: str) -> None:
    screen.quit()


COMMANDS: dict[str, SlashCommand] = {"quit": SlashCommand("Leave pie", _quit)}
