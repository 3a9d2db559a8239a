"""The built-in themes and Pi's theme files, as prompt_toolkit styles whose classes are Pi's names for colours."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from tinny.base.problem import Problem
from tinny.pie.context.discovery import Kind, Source, discover, files_ending, standard_sources
from tinny.pie.context.jsonfile import read_object
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json
from tinny.pie.tui.colors import Rgb, color_of, hex_of

THEMES = Kind("themes", files_ending(".json"))
BUILT_IN = ("system", "dark", "light")
# Roles, and their colour in each built-in theme.
_INKS = {
    "text userMessageText toolTitle searchMatchText syntaxVariable mdCodeBlock": ("default", "#dcdfe4", "#24292f"),
    "muted toolOutput thinkingText customMessageText mdQuote toolDiffContext": ("default dim", "#9aa3b0", "#57606a"),
    "syntaxOperator syntaxPunctuation": ("default", "#b4bcc8", "#424a53"),
    "dim borderMuted mdLinkUrl mdCodeBlockBorder mdQuoteBorder mdHr syntaxComment thinkingOff thinkingMinimal": (
        ("default dim", "#7a8492", "#6e7781")
    ),
    "accent borderAccent mdCode mdListBullet syntaxType thinkingMedium": ("ansicyan", "#5fc4c9", "#0b7285"),
    "border mdLink syntaxFunction thinkingLow": ("ansiblue", "#74aef0", "#0b5cc4"),
    "success toolDiffAdded syntaxString bashMode": ("ansigreen", "#8fca7c", "#1a7431"),
    "error toolDiffRemoved thinkingXhigh thinkingMax": ("ansired", "#f0818a", "#c0212e"),
    "warning mdHeading syntaxNumber": ("ansiyellow", "#e6bf73", "#8a5a00"),
    "customMessageLabel syntaxKeyword thinkingHigh": ("ansimagenta", "#c79af0", "#7b3fc4"),
}
# A panel is the background with a little of this mixed in.
_TINTS = {
    "userMessageBg selectedBg searchMatchBg": (0.3, 0.55, 1.0),
    "customMessageBg": (0.7, 0.4, 1.0),
    "toolPendingBg toolSuccessBg": (0.45, 0.47, 0.5),
    "toolErrorBg": (1.0, 0.25, 0.25),
}
_GROUNDS = {"dark": (0.09, 0.1, 0.12), "light": (1.0, 1.0, 1.0)}


def theme_files(
    settings: Settings,
    given: Sequence[str],
    only_given: bool,
    warn: Callable[[str], None],
    packaged: Sequence[Source] = (),
) -> Json:
    """By name."""
    usual = [] if only_given else [*standard_sources(THEMES, settings), *packaged]
    themes: Json = {}
    for found in discover(THEMES, [Source(given, settings.cwd, "temporary"), *usual]):
        try:
            theme = read_object(found.path)
            themes.setdefault(str(theme.get("name") or os.path.basename(found.path)[:-5]), _resolved(theme))
        except Problem as problem:
            warn(problem.message)
        except ValueError as error:
            warn(f"the theme {found.path} is not used: {error}")
    return themes


def theme_rules(name: str, files: Json, ground: Rgb | None) -> dict[str, str] | None:
    """`ground` is the terminal's background, if it has told. None if there is no such theme."""
    light = sum(ground) > 1.5 if ground else os.environ.get("COLORFGBG", "").split(";")[-1] in ("7", "15")
    name = name.split("/")[0 if light else -1].strip()
    if name in files and name != "system":
        return {**_built_in("light" if light else "dark", ground), **files[name]}
    return _built_in(name, ground) if name in BUILT_IN else None


def _built_in(name: str, ground: Rgb | None) -> dict[str, str]:
    rules = {roles: inks[BUILT_IN.index(name)] for roles, inks in _INKS.items()}
    if ground := _GROUNDS.get(name, ground):
        for roles, tint in _TINTS.items():
            rules[roles] = "bg:" + hex_of(tuple(0.86 * a + 0.14 * b for a, b in zip(ground, tint, strict=True)))
    return {role.lower(): rule for roles, rule in rules.items() for role in roles.split()}


def _resolved(theme: Json) -> dict[str, str]:
    colors, variables = theme.get("colors"), theme.get("vars", {})
    if not isinstance(colors, dict) or not isinstance(variables, dict):
        raise ValueError("`colors` and `vars` must be objects")
    rules = {}
    for role, value in {"thinkingMax": colors.get("thinkingXhigh", ""), **colors}.items():
        for _ in variables:
            value = variables.get(value, value) if isinstance(value, str) else value
        if role.isascii() and role.isalnum():
            rules[role.lower()] = ("bg:" if role.endswith("Bg") else "") + color_of(value)
    return rules
