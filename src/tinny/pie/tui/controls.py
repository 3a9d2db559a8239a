"""What each key, paste and click does."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Awaitable, Callable

from tinny.base.problem import Problem
from tinny.pie.abort import Aborted
from tinny.pie.agent.agent import Behavior
from tinny.pie.tui.colors import Rgb
from tinny.pie.tui.dialogs import STEPS, stepped
from tinny.pie.tui.display import Display
from tinny.pie.tui.editor import HISTORY_ACTIONS
from tinny.pie.tui.keymap import DEFAULTS, key_id
from tinny.pie.tui.sending import send

TWICE_SECONDS = 0.5
_PAGES = {"pageUp": -1, "pageDown": 1, "halfPageUp": -0.5, "halfPageDown": 0.5, "lineUp": -0.001, "lineDown": 0.001}
_COMMANDS = {f"app.session.{name}": name for name in ("new", "tree", "fork", "resume")}
_COMMANDS |= {"app.model.select": "model", "app.message.copy": "copy"}
_ACTIONS = [name for name in DEFAULTS if not name.startswith("tui.editor.") and name != "tui.input.newLine"]
_ACTIONS += [f"tui.altScreen.{name}" for name in _PAGES]


class Controls:
    def __init__(self, display: Display) -> None:
        self._display, self._agent = display, display.agent
        self.ready = asyncio.Event()  # the agent is open
        self.tasks: set[asyncio.Task[None]] = set()
        self._previous: tuple[str | None, float] = (None, 0)

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        async def guarded() -> None:
            try:
                await self.ready.wait()
                await work()
            except Problem as problem:
                self._display.notify(f"{problem.message}\nfix: {problem.fix}", "error")
            except Aborted:
                pass
            except Exception as error:
                self.crashed(error)
            self._display.window.refresh(0)

        self.tasks.add(task := asyncio.create_task(guarded()))
        task.add_done_callback(self.tasks.discard)

    def crashed(self, error: BaseException) -> None:
        import traceback

        self._display.warn("".join(traceback.format_exception(error)))

    def background(self, color: Rgb) -> None:
        self._display.ground = color
        self._display.restyle()

    def paste(self, text: str) -> None:
        (self._display.dialog or self._display.prompt).paste(text)
        self._display.completion.close()

    def mouse(self, button: int, column: int, row: int, released: bool) -> None:
        view = self._display.viewport
        if button & ~8 in (64, 65):
            view.scroll((3 if button & 1 else -3) * (5 if button & 8 else 1))
        elif button in (0, 32) and not released:
            view.drag(column, row, begin=button == 0)
        elif button == 0 and self.ready.is_set() and self._agent.settings.get("fullscreenCopyOnSelect", True):
            self._copy_selection()

    def _copy_selection(self) -> bool:
        if text := self._display.viewport.selected_text():
            self._display.copy_by_terminal(text)
        return bool(text)

    def press(self, key: str) -> None:
        display = self._display
        if display.dialog and not display.dialog.answer.done():
            display.dialog.press(key)
            return
        if display.completion.offers and self._choose(key):
            return
        action = display.keymap.action(key, [*HISTORY_ACTIONS, *_ACTIONS])
        (previous, then), self._previous = self._previous, (action, time.monotonic())
        shortcut = next((one for name, one in self._agent.hooks.shortcuts.items() if key_id(name) == key), None)
        if action in _ACTIONS and not (action == "app.exit" and display.prompt.buffer.text):
            self._act(str(action), action == previous and time.monotonic() - then < TWICE_SECONDS)
        elif shortcut:
            self.start(shortcut.run)
        else:
            before = display.prompt.buffer.text
            display.prompt.press(key, display.keymap)
            if len(key) == 1 or (key == "backspace" and before):
                display.completion.update(self._cwd())
            else:
                display.completion.close()

    def _cwd(self) -> str:
        return self._agent.session.cwd if self.ready.is_set() else os.getcwd()

    def _choose(self, key: str) -> bool:
        """Whether the list of completions has used the key up."""
        offers = self._display.completion
        action = self._display.keymap.action(key, [*STEPS, "tui.select.confirm", "tui.select.cancel", "tui.input.tab"])
        if action in STEPS:
            offers.at = stepped(offers.at, action, len(offers.offers))
        elif action == "tui.select.cancel":
            offers.close()
            return self._display.keymap.action(key, ["app.clear"]) is None
        elif action:
            chosen = offers.offers[offers.at]
            offers.accept()
            if chosen.value.startswith("@"):
                offers.update(self._cwd())
            return action == "tui.input.tab" or chosen.value != f"/{chosen.label} "  # Enter also runs a command
        return bool(action)

    def _act(self, action: str, twice: bool) -> None:
        display, look = self._display, self._display.viewport.look
        match action:
            case "tui.input.submit" if display.prompt.buffer.document.char_before_cursor == "\\":
                display.prompt.buffer.delete_before_cursor()
                display.prompt.buffer.insert_text("\n")
            case "tui.input.submit" | "app.message.followUp":
                self.send(display.prompt.take(), "steer" if action == "tui.input.submit" else "followUp")
            case "tui.input.tab":
                display.completion.update(self._cwd(), asked=True)
            case "app.clear" | "app.exit" if twice or action == "app.exit":
                display.quit()
            case "app.clear":
                display.set_editor_text("")
            case "app.interrupt":
                self._interrupt(twice)
            case "app.message.dequeue":
                self._dequeue()
            case "app.tools.expand":
                display.change_look(expanded=not look.expanded)
            case "app.thinking.toggle":
                display.change_look(thinking=not look.thinking)
            case "app.message.copy" if self._copy_selection():
                display.viewport.selection = None
            case _ if action in _COMMANDS:
                self.send(f"/{_COMMANDS[action]}")
            case _ if action.startswith("tui.altScreen.") and action != "tui.altScreen.search":
                self._scroll(action.rpartition(".")[2])
            case _:
                self.start(lambda: self._act_when_open(action))

    async def _act_when_open(self, action: str) -> None:
        display, choice = self._display, self._agent.choice
        match action:
            case "app.thinking.cycle" if not choice.cycle_thinking():
                display.warn("This model does not think")
            case "app.model.cycleForward" | "app.model.cycleBackward":
                if not choice.cycle_model(1 if action.endswith("Forward") else -1):
                    display.warn("There is no other model")
            case "app.suspend":
                async with display.lend_terminal():
                    os.kill(0, signal.SIGTSTP)
            case "app.editor.external":
                from tinny.pie.tui.external import edited

                text, editor = display.prompt.text, self._agent.settings.get("externalEditor")
                async with display.lend_terminal():
                    display.set_editor_text(await asyncio.to_thread(edited, text, editor))
            case "tui.altScreen.search":
                text = hint = ""
                while text := await display.input(f"Search backwards{hint}", text=text) or "":
                    hint = "" if display.viewport.find(text) else ": no more matches"
                display.viewport.selection = None

    def send(self, text: str, behavior: Behavior = "steer") -> None:
        display = self._display
        display.completion.close()
        display.viewport.top = display.viewport.selection = None
        if text:
            if self.ready.is_set():
                display.recent.clear()
            self.start(lambda: send(display, text, behavior))

    def _scroll(self, how: str) -> None:
        view = self._display.viewport
        if how in _PAGES:
            view.scroll(int(_PAGES[how] * (view.height - 2)) or (1 if _PAGES[how] > 0 else -1))
        elif how in ("top", "bottom"):
            view.top = (0, 0) if how == "top" else None
        else:
            view.to_prompt(1 if how == "nextPrompt" else -1)

    def _interrupt(self, twice: bool) -> None:
        agent = self._agent
        if agent.is_running or self.tasks or not agent.compactor.idle.is_set():
            self._previous = (None, 0)
            self._dequeue()
            agent.interrupt()
            for task in self.tasks:
                task.cancel()
        elif twice and not self._display.prompt.buffer.text and self.ready.is_set():
            command = agent.settings.get("doubleEscapeAction", "tree")
            if command in ("tree", "fork"):
                self.send(f"/{command}")

    def _dequeue(self) -> None:
        if self._agent.queues:
            taken = self._agent.queues.clear()
            texts = [*taken["steering"], *taken["followUp"], self._display.prompt.text]
            self._display.set_editor_text("\n\n".join(filter(None, texts)))
