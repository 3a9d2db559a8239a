"""Pi's settings: the defaults, then the user's, then a trusted project's, merged deeply."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from tinny.base.problem import Problem
from tinny.pie.context.jsonfile import change_object, read_object
from tinny.pie.json_values import merged
from tinny.pie.messages import Json

DEFAULTS: Json = {
    "steeringMode": "one-at-a-time",
    "followUpMode": "one-at-a-time",
    "defaultProjectTrust": "ask",
    "enableSkillCommands": True,
    "hideThinkingBlock": False,
    "httpIdleTimeoutMs": 300_000,
    "shellTimeoutSeconds": 1800,  # pie's own
    "bridgeTimeoutMs": 120_000,  # pie's own
    "compaction": {"enabled": True, "reserveTokens": 16384, "keepRecentTokens": 20000},
    "branchSummary": {"reserveTokens": 16384, "skipPrompt": False},
    "retry": {
        "enabled": True,
        "maxRetries": 3,
        "baseDelayMs": 2000,
        "maxAgentDelayMs": 60000,
        "provider": {"maxRetries": 0, "maxRetryDelayMs": 0},
    },
    "images": {"autoResize": True, "blockImages": False},
}
# An example of the type of each setting that pie reads.
SHAPES: Json = {
    **DEFAULTS,
    "retry": DEFAULTS["retry"] | {"provider": DEFAULTS["retry"]["provider"] | {"timeoutMs": 0}},
    **dict.fromkeys("defaultProvider defaultModel defaultThinkingLevel sessionDir shellPath".split(), ""),
    **dict.fromkeys("shellCommandPrefix httpProxy theme".split(), ""),
    **{name: [] for name in "enabledModels defaultTools extensions skills prompts themes".split()},
    **{name: {} for name in ("modelThinkingLevels", "thinkingBudgets")},
}
BOX_PACKAGES = "box-packages-1"  # in the agent's folder: what was installed in a box
USER_ONLY = ("defaultProjectTrust", "httpProxy", "cacheWarming", "selfUpdateCommand")


def default_agent_dir() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))


class Settings(Mapping[str, Any]):
    """`settings["retry.enabled"]` and `settings["retry"]["enabled"]` are the same.

    What is malformed is left out, and `errors` says so. The project counts only while `trusted`.
    """

    def __init__(self, cwd: str, agent_dir: str, trusted: bool = False, overrides: Json | None = None) -> None:
        self.cwd, self.agent_dir, self.trusted = cwd, agent_dir, trusted
        self.project_dir = os.path.join(cwd, ".pi")
        self._overrides = overrides or {}
        self.reload()

    def folders(self) -> list[str]:
        """Those whose files count: the user's, then a trusted project's."""
        return [self.agent_dir, self.project_dir] if self.trusted else [self.agent_dir]

    def reload(self) -> None:
        self.errors: list[str] = []
        self.user = self._read(self.agent_dir)
        project = self._read(self.project_dir) if self.trusted else {}
        self.project = {name: value for name, value in project.items() if name not in USER_ONLY}
        self._merge()

    def save(self, name: str, value: Any, *, project: bool = False) -> None:
        """Save one setting; None removes it. If that raises `Problem`, the value still holds for this run."""
        *groups, last = name.split(".")

        def change(layer: Json) -> None:
            for group in groups:
                if not isinstance(layer.get(group), dict):
                    layer[group] = {}
                layer = layer[group]
            if value is None:
                layer.pop(last, None)
            else:
                layer[last] = value

        if project and not self.trusted:
            raise Problem("project_untrusted", f"{self.cwd} is not trusted", fix="add --approve")
        change(self.project if project else self.user)
        self._merge()
        change_object(os.path.join(self.project_dir if project else self.agent_dir, "settings.json"), change)

    def __getitem__(self, name: str) -> Any:
        value: Any = self._values
        for part in [name] if name in value else name.split("."):
            if not isinstance(value, dict):
                raise KeyError(name)
            value = value[part]
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _merge(self) -> None:
        self._values = merged(merged(merged(DEFAULTS, self.user), self.project), self._overrides)
        tools = self.project.get("defaultTools")
        if tools and all(entry.startswith(("+", "-")) for entry in tools):
            self._values["defaultTools"] = self._overrides.get(
                "defaultTools", self.user.get("defaultTools", []) + tools
            )

    def _read(self, folder: str) -> Json:
        path = os.path.join(folder, "settings.json")
        try:
            return self._well_typed(_current(read_object(path)), SHAPES, f"{path}: ")
        except Problem as problem:
            self.errors.append(f"{problem.message}; its settings are not used")
            return {}

    def _well_typed(self, layer: Json, shapes: Json, where: str) -> Json:
        kept = {}
        for name, value in layer.items():
            shape = shapes.get(name)
            if value is None:
                continue
            if shape is not None and _kind(value) != _kind(shape):
                self.errors.append(f"{where}{name} must be {_kind(shape)}, so {json.dumps(value)[:60]} is not used")
            elif isinstance(shape, str | list) and "\0" in "".join(value):
                self.errors.append(f"{where}{name} holds a NUL, so {json.dumps(value)[:60]} is not used")
            else:
                kept[name] = self._well_typed(value, shape, f"{where}{name}.") if isinstance(shape, dict) else value
        return kept


def _kind(value: object) -> str | None:
    if isinstance(value, bool):
        return "true or false"
    if isinstance(value, int | float):
        return "a number, 0 or more" if 0 <= value < 2**53 else None
    if isinstance(value, list):
        return "a list of strings" if all(isinstance(item, str) for item in value) else None
    return "a string" if isinstance(value, str) else "an object"


def _current(layer: Json) -> Json:
    """Other spellings that Pi accepts."""
    if "queueMode" in layer:
        layer.setdefault("steeringMode", layer["queueMode"])
    if layer.get("httpIdleTimeoutMs") == "disabled":
        layer["httpIdleTimeoutMs"] = 0
    if isinstance(skills := layer.get("skills"), dict):
        layer.setdefault("enableSkillCommands", skills.get("enableSkillCommands"))
        layer["skills"] = skills.get("customDirectories")
    return layer
