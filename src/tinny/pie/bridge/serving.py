"""Answers what TypeScript extensions ask of pie: the common actions, and the few that only Pi's API has."""

from __future__ import annotations

import asyncio
import inspect
from typing import Any

from tinny.pie.extensions.actions import Actions, plain
from tinny.pie.messages import Json


class PiActions(Actions):
    def perform(self, name: str, fields: Json) -> Any:
        """`name` is that of a property or a method, of this or of `ui`."""
        is_ui = name.startswith("ui.")
        found = getattr(self.ui if is_ui else self, name.removeprefix("ui."))
        value = found(**fields) if callable(found) else found
        # A dialog goes when its asker does, but a change of session must not stop half way.
        return asyncio.shield(value) if inspect.isawaitable(value) and not is_ui else value

    def session(self, known: str | None, count: int) -> Json:
        """What a reader lacks who has `count` entries of the session `known`."""
        session = self.agent.session
        start = count if known == session.id else 0
        where = {"leaf": session.leaf, "path": session.path, "cwd": session.cwd}
        return {"header": session.header, "from": start, "fresh": session.entries[start:], **where}

    def settings(self) -> Json:
        return dict(self.agent.settings)

    def prompt_options(self) -> Json:
        resources = self.agent.briefing.resources
        return {
            "cwd": self.cwd,
            "selectedTools": self.active_tools(),
            "customPrompt": resources.system_prompt,
            "appendSystemPrompt": resources.addendum,
            "contextFiles": [{"path": path, "content": text} for path, text in resources.context_files.items()],
            "skills": [
                {"name": skill.name, "description": skill.description, "filePath": skill.path}
                for skill in resources.skills.values()
            ],
        }

    def append_usage(self, fields: Json) -> None:
        self.agent.emit({"type": "entry_appended", "entry": self.agent.session.append("usage", **plain(fields))})
