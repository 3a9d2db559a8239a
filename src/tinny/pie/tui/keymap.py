"""Which keys do what: Pi's actions and defaults, and the user's `keybindings.json`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from tinny.base.problem import Problem
from tinny.pie.context.jsonfile import read_object

# Keys, and what they do. Those with no description are not listed by /hotkeys.
DEFAULTS = {
    "tui.input.submit": ("enter", "Send; while the agent works, steer it"),
    "app.message.followUp": ("alt+enter", "Send once the agent has finished"),
    "app.message.dequeue": ("alt+up", "Take queued messages back into the editor"),
    "tui.input.newLine": ("shift+enter ctrl+j", "New line"),
    "tui.input.tab": ("tab", "Complete"),
    "app.interrupt": ("escape", "Abort; twice on an empty editor, /tree"),
    "app.clear": ("ctrl+c", "Clear the editor; twice, leave"),
    "app.exit": ("ctrl+d", "Leave, if the editor is empty"),
    "app.suspend": ("ctrl+z", "Suspend"),
    "app.editor.external": ("ctrl+g", "Edit in your own editor"),
    "app.model.select": ("ctrl+l", "Pick a model"),
    "app.model.cycleForward": ("ctrl+p", "Next model"),
    "app.model.cycleBackward": ("shift+ctrl+p", "Previous model"),
    "app.thinking.cycle": ("shift+tab", "Next thinking level"),
    "app.thinking.toggle": ("ctrl+t", "Fold or unfold thinking"),
    "app.tools.expand": ("ctrl+o", "Fold or unfold tool output"),
    "app.message.copy": ("ctrl+x", "Copy the last reply"),
    "app.session.new": ("", "New session"),
    "app.session.tree": ("", "Session tree"),
    "app.session.fork": ("", "Fork the session"),
    "app.session.resume": ("", "Resume a session"),
    "tui.altScreen.pageUp": ("pageUp", "Scroll up a page"),
    "tui.altScreen.pageDown": ("pageDown", "Scroll down a page"),
    "tui.altScreen.previousPrompt": ("ctrl+shift+up ctrl+up", "Scroll to your previous message"),
    "tui.altScreen.nextPrompt": ("ctrl+shift+down ctrl+down", "Scroll to your next message"),
    "tui.altScreen.search": ("ctrl+shift+f", "Search backwards"),
    "tui.altScreen.top": ("ctrl+home", "Scroll to the start"),
    "tui.altScreen.bottom": ("ctrl+end", "Scroll to the end"),
    "tui.editor.cursorUp": ("up", "Up, or an older prompt"),
    "tui.editor.cursorDown": ("down", "Down, or a newer prompt"),
    "tui.editor.cursorLeft": ("left ctrl+b", "Left"),
    "tui.editor.cursorRight": ("right ctrl+f", "Right"),
    "tui.editor.cursorWordLeft": ("alt+left ctrl+left alt+b", "A word left"),
    "tui.editor.cursorWordRight": ("alt+right ctrl+right alt+f", "A word right"),
    "tui.editor.cursorLineStart": ("home ctrl+a", "Start of the line"),
    "tui.editor.cursorLineEnd": ("end ctrl+e", "End of the line"),
    "tui.editor.jumpForward": ("ctrl+]", "Jump to a character"),
    "tui.editor.jumpBackward": ("ctrl+alt+]", "Jump back to a character"),
    "tui.editor.pageUp": ("pageUp ctrl+pageUp", ""),
    "tui.editor.pageDown": ("pageDown ctrl+pageDown", ""),
    "tui.editor.deleteCharBackward": ("backspace shift+backspace", ""),
    "tui.editor.deleteCharForward": ("delete shift+delete ctrl+d", ""),
    "tui.editor.deleteWordBackward": ("ctrl+w alt+backspace", "Cut the word before"),
    "tui.editor.deleteWordForward": ("alt+d alt+delete", "Cut the word after"),
    "tui.editor.deleteToLineStart": ("ctrl+u", "Cut to the start of the line"),
    "tui.editor.deleteToLineEnd": ("ctrl+k", "Cut to the end of the line"),
    "tui.editor.yank": ("ctrl+y", "Put back what was cut"),
    "tui.editor.yankPop": ("alt+y", "Put back an earlier cut instead"),
    "tui.editor.undo": ("ctrl+-", "Undo"),
}
_IN_LISTS = {
    "tui.select.up": "up",
    "tui.select.down": "down",
    "tui.select.pageUp": "pageUp",
    "tui.select.pageDown": "pageDown",
    "tui.select.confirm": "enter",
    "tui.select.cancel": "escape ctrl+c",
    "app.session.togglePath": "ctrl+p",
    "app.session.toggleNamedFilter": "ctrl+n",
    "app.session.rename": "ctrl+r",
    "app.session.delete": "ctrl+d",
    "app.models.save": "ctrl+s",
    "app.thinking.save": "ctrl+s",
    "app.tree.editLabel": "shift+l",
    "app.tree.filter.default": "ctrl+d",
    "app.tree.filter.noTools": "ctrl+t",
    "app.tree.filter.userOnly": "ctrl+u",
    "app.tree.filter.labeledOnly": "ctrl+l",
    "app.tree.filter.all": "ctrl+a",
    "app.tree.filter.cycleForward": "ctrl+o",
    "app.tree.filter.cycleBackward": "shift+ctrl+o",
}
_SPELLINGS = {"esc": "escape", "return": "enter"}


def key_id(key: str) -> str:
    """One spelling for each key."""
    *modifiers, last = key[:-1].lower().split("+")
    last += key[-1:].lower()
    order = [name for name in ("ctrl", "shift", "alt", "super") if name in modifiers]
    return "+".join([*order, _SPELLINGS.get(last, last)])


class Keymap:
    def __init__(self, agent_dir: str, warn: Callable[[str], None]) -> None:
        keys = {action: default.split() for action, (default, _) in DEFAULTS.items()}
        keys |= {action: default.split() for action, default in _IN_LISTS.items()}
        path = os.path.join(agent_dir, "keybindings.json")
        try:
            for action, given in read_object(path).items():
                given = [given] if isinstance(given, str) else given
                if isinstance(given, list) and all(isinstance(key, str) for key in given):
                    keys[action] = given
                else:
                    warn(f"{path}: {action} must be a key or a list of keys")
        except Problem as problem:
            warn(f"{problem.message}; the default keys are used")
        self._keys = {action: list(map(key_id, given)) for action, given in keys.items()}

    def action(self, key: str, among: Iterable[str]) -> str | None:
        key = key_id(f"shift+{key}" if len(key) == 1 and key.isupper() else key)
        return next((action for action in among if key in self._keys.get(action, ())), None)

    def first(self, action: str) -> str:
        return next(iter(self._keys.get(action, ())), "(no key)")

    def listed(self) -> list[tuple[str, str]]:
        bound = ((self._keys[action], purpose) for action, (_, purpose) in DEFAULTS.items())
        return [(", ".join(keys), purpose) for keys, purpose in bound if keys and purpose]
