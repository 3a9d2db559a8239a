"""What slash commands and extensions can do with the terminal UI. All text is shown as text, never as escapes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Protocol

from tinny.base.record import Record

if TYPE_CHECKING:
    from tinny.pie.agent.agent import Agent


class Item(Record):
    """A row of a list. Typing filters on `label` and `detail`."""

    label: str
    value: Any = None
    detail: str = ""
    color: str = "text"  # a theme's name for it


class Picked(Record):
    item: Item | None  # None only if an action's key was pressed on an empty list
    action: str | None  # None for Enter
    query: str


class Screen(Protocol):
    """A dialog returns None (`confirm`: False) if the user cancels it. Cancelling its task closes it."""

    agent: Agent
    initial_theme: str | None  # that of `--use-theme`, which wins over the setting until the user picks one

    async def pick(
        self, title: str, items: Sequence[Item], *, at: int = 0, query: str = "", actions: Mapping[str, str] = {}
    ) -> Picked | None:
        """A filterable list that starts on row `at`. `actions` maps ids of keybindings.json to hints: they end it."""

    async def select(self, title: str, options: Sequence[str]) -> str | None: ...

    async def confirm(self, title: str, message: str = "") -> bool: ...

    async def input(self, title: str, placeholder: str = "", *, secret: bool = False, text: str = "") -> str | None: ...

    async def editor(self, title: str, text: str = "") -> str | None: ...

    def notify(self, message: str, kind: str = "info") -> None:
        """Add a note to the transcript. `kind` is info, warning or error."""

    def set_status(self, key: str, text: str | None) -> None: ...

    def set_widget(self, key: str, lines: Sequence[str] | None, placement: str = "aboveEditor") -> None: ...

    def set_title(self, title: str) -> None: ...

    def get_editor_text(self) -> str: ...

    def set_editor_text(self, text: str) -> None: ...

    def redraw(self) -> None:
        """Read the settings, keys and theme again, and show the agent's current branch. Call it before `notify`."""

    def theme_names(self) -> list[str]: ...

    def hotkeys(self) -> list[tuple[str, str]]:
        """The keys in force, and what each does."""

    def lend_terminal(self) -> AbstractAsyncContextManager[object]:
        """Neither draw nor read keys meanwhile, as for the external editor. Then set all modes and draw afresh."""

    def quit(self) -> None: ...


class SlashCommand(Record):
    """`run` gets the text after the name. A `Problem` that it raises is shown, and Escape cancels it."""

    description: str
    run: Callable[[Screen, str], Awaitable[None]]
