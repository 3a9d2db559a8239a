"""The built-in slash commands, by name. It is imported after the first paint.

Keys run `model`, `new`, `tree`, `fork`, `resume` and `copy`, and `--resume` runs `resume`. At the start, before any
prompt is sent, the UI awaits `project.ask_trust`.
"""

from __future__ import annotations

from tinny.pie.tui.commands import logins, models, project, resume, session, settings, sharing, tree
from tinny.pie.tui.screen import Screen, SlashCommand


async def _hotkeys(screen: Screen, _: str) -> None:
    keys = screen.hotkeys()
    width = max((len(key) for key, _ in keys), default=0)
    screen.notify("\n".join(f"{key:<{width}}  {action}" for key, action in keys))


async def _quit(screen: Screen, _: str) -> None:
    screen.quit()


COMMANDS: dict[str, SlashCommand] = {
    "model": SlashCommand("Pick the model", models.model),
    "thinking": SlashCommand("Set how much the model thinks", models.thinking),
    "settings": SlashCommand("Change common settings", settings.settings),
    "login": SlashCommand("Save a provider's API key", logins.login),
    "logout": SlashCommand("Remove a saved key", logins.logout),
    "new": SlashCommand("Start a new session", session.new),
    "resume": SlashCommand("Open another session", resume.resume),
    "name": SlashCommand("Name this session", session.name),
    "session": SlashCommand("Show this session's file, tokens and cost", session.session),
    "tree": SlashCommand("Go to another point of this session", tree.tree),
    "fork": SlashCommand("Start a new session from an earlier message", tree.fork),
    "clone": SlashCommand("Copy this branch into a new session", tree.clone),
    "compact": SlashCommand("Summarise older messages to free context", session.compact),
    "export": SlashCommand("Write the session as HTML, or as .jsonl", session.export),
    "copy": SlashCommand("Copy the last reply", sharing.copy),
    "share": SlashCommand("Upload the session as a secret gist, after asking", sharing.share),
    "trust": SlashCommand("Decide whether this project's own files load", project.trust),
    "reload": SlashCommand("Read settings, extensions and resources again", project.reload),
    "hotkeys": SlashCommand("Show the keys", _hotkeys),
    "quit": SlashCommand("Leave pie", _quit),
}
