"""The `Screen`: what is shown, and how it is laid out in a frame."""

from __future__ import annotations

import asyncio
import base64
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from tinny import __version__
from tinny.pie.agent.agent import Agent
from tinny.pie.agent.opening import agent_dir_of
from tinny.pie.arguments import Arguments
from tinny.pie.hooks import Hooks
from tinny.pie.messages import Json, text_of
from tinny.pie.session.entries import role_of
from tinny.pie.tui import themes
from tinny.pie.tui.blocks import Block, Note
from tinny.pie.tui.calls import short_path
from tinny.pie.tui.colors import Rgb
from tinny.pie.tui.completion import Completion
from tinny.pie.tui.dialogs import Dialog, Picker, list_lines
from tinny.pie.tui.editor import Editor
from tinny.pie.tui.footer import Footer
from tinny.pie.tui.keymap import Keymap
from tinny.pie.tui.screen import Item, Picked, SlashCommand
from tinny.pie.tui.text import Line, clipped, one_line, width_of
from tinny.pie.tui.transcript import Transcript
from tinny.pie.tui.viewport import Viewport
from tinny.pie.tui.window import Window

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_NOTE_COLORS = {"warning": "warning", "error": "error"}


class Display:
    def __init__(self, arguments: Arguments) -> None:
        self._flags = arguments.flags
        self.ended = asyncio.Event()
        self.window, self.transcript, self.prompt = Window(self._frame), Transcript(), Editor()
        self.viewport = Viewport(self.transcript.blocks)
        self.completion = Completion(self.prompt.buffer, self._command_list, self.window.refresh)
        self.dialog: Dialog | None = None
        self.ground: Rgb | None = None
        self.recent: list[Block] = []  # notes since the user last sent something, which outlast a redraw
        self._turn = asyncio.Lock()  # dialogs take turns
        self._footer: Footer | None = None
        self._statuses: dict[str, str] = {}
        self._widgets: dict[str, tuple[Sequence[str], str]] = {}
        self._themes: Json = {}
        self._theme = "system"
        self.initial_theme: str | None = self._flags.get("--use-theme")
        self._hides_thinking = False
        self._began: float | None = None
        self.keymap = Keymap(agent_dir_of(arguments.options), lambda _: None)  # `redraw` reports its faults
        self.agent = Agent(arguments.options, Hooks("tui", self), self.warn)
        self.agent.hooks.shutdown = self.quit
        self.agent.hooks.on("session_tree", self._moved)
        self.agent.hooks.on("session_start", self._moved)
        self.agent.hooks.on("session_shutdown", self._on_leaving)
        self.agent.subscribe(self._follow)
        self.restyle()

    async def pick(
        self, title: str, items: Sequence[Item], *, at: int = 0, query: str = "", actions: Mapping[str, str] = {}
    ) -> Picked | None:
        picked: Picked | None = await self._ask(Picker(title, items, at, query, actions, self.keymap))
        return picked

    async def select(self, title: str, options: Sequence[str]) -> str | None:
        picked = await self.pick(title, [Item(option) for option in options])
        return picked.item.label if picked and picked.item else None

    async def confirm(self, title: str, message: str = "") -> bool:
        return await self.select(f"{title}\n{message}".rstrip(), ["Yes", "No"]) == "Yes"

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False, text: str = "") -> str | None:
        field = Editor(text, multiline=False, secret=secret)
        answer: str | None = await self._ask(Dialog(title, field, self.keymap, placeholder))
        return answer

    async def editor(self, title: str, text: str = "") -> str | None:
        answer: str | None = await self._ask(Dialog(title, Editor(text), self.keymap))
        return answer

    async def _ask(self, dialog: Dialog) -> Any:
        async with self._turn:
            self.dialog = dialog
            self.window.refresh(0)
            try:
                return await dialog.answer
            finally:
                self.dialog = None
                self.window.refresh(0)

    def notify(self, message: str, kind: str = "info") -> None:
        self.recent.append(note := Note(message, _NOTE_COLORS.get(kind, "muted")))
        self.transcript.blocks.append(note)
        self.window.refresh()

    def warn(self, message: str) -> None:
        if all(note.text != message for note in self.recent):
            self.notify(message, "warning")

    def set_status(self, key: str, text: str | None) -> None:
        self._statuses[key] = text or ""
        self.window.refresh()

    def set_widget(self, key: str, lines: Sequence[str] | None, placement: str = "aboveEditor") -> None:
        self._widgets[key] = (lines or (), placement)
        self.window.refresh()

    def set_title(self, title: str) -> None:
        self.window.send(f"\x1b]2;{one_line(title)}\x07")

    def get_editor_text(self) -> str:
        return self.prompt.text

    def set_editor_text(self, text: str) -> None:
        self.prompt.set(text)
        self.completion.close()
        self.window.refresh(0)

    def theme_names(self) -> list[str]:
        return list(dict.fromkeys([*themes.BUILT_IN, *self._themes]))

    def hotkeys(self) -> list[tuple[str, str]]:
        return self.keymap.listed() + [(key, one.description) for key, one in self.agent.hooks.shortcuts.items()]

    def copy_by_terminal(self, text: str) -> None:
        self.window.send(f"\x1b]52;c;{base64.b64encode(text.encode(errors='replace')).decode()}\x07")

    def lend_terminal(self) -> AbstractAsyncContextManager[object]:
        return self.window.lent()

    def quit(self) -> None:
        self.ended.set()

    def redraw(self) -> None:
        agent, flags = self.agent, self._flags
        settings, session = agent.settings, agent.session
        self.keymap = Keymap(settings.agent_dir, self.warn)
        given, packaged = flags.get("--theme", ()), agent.briefing.packaged(themes.THEMES)
        self._themes = themes.theme_files(settings, given, "--no-themes" in flags, self.warn, packaged)
        self._theme = self.initial_theme or settings.get("theme", "system")
        self.restyle()
        self.change_look(expand_key=self.keymap.first("app.tools.expand"))
        if self._hides_thinking != settings["hideThinkingBlock"]:
            self._hides_thinking = not self._hides_thinking
            self.change_look(thinking=not self._hides_thinking)
        if not agent.is_running or not self._footer or self._footer.session is not session:
            branch = session.branch()
            self._footer, self.transcript = Footer(session), Transcript(self._header(), branch)
            self.transcript.blocks += self.recent
            self.viewport.blocks, self.viewport.top, self.viewport.selection = self.transcript.blocks, None, None
            asked = (text_of(entry["message"]["content"]) for entry in branch[-1000:] if role_of(entry) == "user")
            self.prompt.history = self.prompt.history or list(asked)

    def restyle(self) -> None:
        if (rules := themes.theme_rules(self._theme, self._themes, self.ground)) is None:
            self.warn(f"there is no theme {self._theme}; there are {', '.join(self.theme_names())}")
        self.window.set_style(rules or themes.theme_rules("system", {}, self.ground) or {})

    def change_look(self, **changes: object) -> None:
        self.viewport.look, self.viewport.selection = self.viewport.look.replace(**changes), None
        self.window.refresh(0)

    def built_in_commands(self) -> Mapping[str, SlashCommand]:
        from tinny.pie.tui.commands.table import COMMANDS

        return COMMANDS

    def _command_list(self) -> dict[str, str]:
        added = self.agent.commands() if self._footer else []
        offered = (one for one in added if one["source"] != "skill" or self.agent.settings["enableSkillCommands"])
        built_in = {name: command.description for name, command in self.built_in_commands().items()}
        return built_in | {one["name"]: one["description"] or "" for one in offered if one["name"] not in built_in}

    def _header(self) -> list[Block]:
        quiet, key = self.agent.settings.get("quietStartup"), self.keymap.first
        hints = f"{key('app.interrupt')} aborts · {key('app.exit')} leaves · / commands · @ files · ! shell · /hotkeys"
        resources = self.agent.briefing.resources
        loaded = {
            "Context": [short_path(path) for path in resources.context_files],
            "Skills": list(resources.skills),
            "Templates": [f"/{name}" for name in resources.templates],
        }
        listed = [f"{kind}: {', '.join(names)}" for kind, names in loaded.items() if names and not quiet]
        title, rest = Note(f"pie {__version__}", "accent bold"), Note("\n".join([hints, *listed]), "dim")
        rest.gap = False
        return [] if quiet is True else [title, rest]

    def _catch_up(self) -> None:
        """With a session that something other than a command has opened."""
        if self.agent.is_open and (not self._footer or self._footer.session is not self.agent.session):
            self.redraw()

    async def _moved(self, event: Json) -> None:
        """An extension can move in the tree, or reload, too."""
        if event.get("reason", "reload") == "reload":
            self.redraw()
            self.window.refresh()

    async def _on_leaving(self, _: Json) -> None:
        self._statuses, self._widgets = {}, {}

    def _follow(self, event: Any) -> None:
        self._catch_up()
        self.transcript.follow(event)
        if event["type"] == "agent_settled" and not event["aborted"] and (failure := self.agent.failure):
            self.transcript.add_failure(failure)
        self.window.refresh()

    def _frame(self, width: int, height: int) -> list[Line]:
        self._catch_up()
        below = self._footer.lines(self.agent, width) if self._footer else [[], []]
        if status := "  ".join(filter(None, self._statuses.values())):
            below.append([("class:muted", " " + one_line(status))])
        level = self.agent.choice.thinking if self._footer else "off"
        color = "border" if self.dialog else "bashMode" if self.prompt.buffer.text[:1] == "!" else f"thinking{level}"
        rule: Line = [(f"class:{color}", "─" * width)]
        if self.dialog:
            bottom = [rule, *self.dialog.lines(width, height - len(below) - 2), rule, *below]
        else:
            offers = list_lines(self.completion.offers, self.completion.at, width, min(8, max(height // 4, 1)))
            field = [self._busy_rule(rule, width), *self.prompt.lines(width, max(height // 3, 1)), rule, *offers]
            bottom = [[], *self._queued(), *self._widget("aboveEditor"), *field, *self._widget("belowEditor"), *below]
        room = max(height - len(bottom), 0)
        top = self.viewport.visible(width, room)
        if self.viewport.top and not self.dialog:
            bottom[0] = [("class:dim", f" ↓ more below ({self.keymap.first('tui.altScreen.bottom')})")]
        return top + [[]] * (room - len(top)) + [clipped(line, width) for line in bottom]

    def _busy_rule(self, rule: Line, width: int) -> Line:
        now, activity = time.monotonic(), self.transcript.activity
        if not (self.agent.is_running or activity):
            self._began = None
            return rule
        self._began = self._began or now
        self.window.refresh(0.1)
        wait = self.transcript.retry_at - now if activity.startswith("Retry") else 0
        clock = f"in {math.ceil(wait)} s" if wait > 0 else f"{int(now - self._began)} s"
        line = [
            (rule[0][0], "── "),
            ("class:accent", f"{_SPINNER[int(now * 10) % 10]} {activity or 'Working'} "),
            ("class:dim", f"{clock} · {self.keymap.first('app.interrupt')} aborts "),
        ]
        return [*line, (rule[0][0], "─" * (width - width_of(line)))]

    def _queued(self) -> list[Line]:
        waiting = self.agent.queues.texts()
        texts = [f"Steering: {text}" for text in waiting["steering"]] + [f"Then: {t}" for t in waiting["followUp"]]
        if not texts:
            return []
        hint = f"{len(texts)} queued · {self.keymap.first('app.message.dequeue')} to edit"
        return [[("class:muted", " " + one_line(text))] for text in texts[:4]] + [[("class:dim", " " + hint)]]

    def _widget(self, placement: str) -> list[Line]:
        texts = (text for lines, where in self._widgets.values() if where == placement for text in lines[:10])
        return [[("class:text", " " + one_line(text))] for text in texts]
