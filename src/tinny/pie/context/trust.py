"""Whether a project's own settings and resources may be loaded. Decisions are kept in Pi's `trust.json`."""

import os

from tinny.base.paths import home, parents
from tinny.base.pi_layout import PROMPT_FILES, RESOURCES
from tinny.base.problem import BAD_INPUT, Problem
from tinny.pie.context.jsonfile import change_object, read_object
from tinny.pie.context.settings import Settings
from tinny.pie.messages import Json

GUARDED = ("settings.json", "mcp.json", *RESOURCES, *PROMPT_FILES)
FOR_THIS_RUN: dict[str, bool] = {}  # what the user has said, by real folder


def load_settings(cwd: str, agent_dir: str, approve: bool | None = None, overrides: Json | None = None) -> Settings:
    """The settings for a run that cannot ask. `approve` is `--approve` or `--no-approve`."""
    settings = Settings(cwd, agent_dir, bool(approve), overrides)
    if approve is None and decide_trust(settings):
        settings.trusted = True
        settings.reload()
    return settings


def decide_trust(settings: Settings) -> bool | None:
    """None if only the user can say."""
    if (said := FOR_THIS_RUN.get(os.path.realpath(settings.cwd))) is not None:
        return said
    if (saved := saved_trust(settings.cwd, settings.agent_dir)) is not None:
        return saved
    if (usual := settings["defaultProjectTrust"]) in ("always", "never"):
        return bool(usual == "always")
    # Even with nothing to guard yet, the answer is not yes: a reload would take what has appeared since.
    return None if needs_trust(settings.cwd) else False


def needs_trust(cwd: str) -> bool:
    cwd = os.path.realpath(cwd)
    shared = [f"{folder}/.agents/skills" for folder in (cwd, *parents(cwd)) if folder != home()]
    return any(map(os.path.exists, [f"{cwd}/.pi/{name}" for name in GUARDED] + shared))


def saved_trust(cwd: str, agent_dir: str) -> bool | None:
    """The decision for the nearest folder that has one."""
    decisions, cwd = read_object(path := os.path.join(agent_dir, "trust.json")), os.path.realpath(cwd)
    for folder in (cwd, *parents(cwd)):
        if isinstance(decision := decisions.get(folder), bool):
            return decision
        if decision is not None:
            raise Problem("bad_trust", f"{path} is unclear on {folder}", fix="write true or false", status=BAD_INPUT)
    return None


def save_trust(folder: str, agent_dir: str, trusted: bool | None) -> None:
    """None removes the folder's decision."""

    def change(decisions: Json) -> None:
        decisions.pop(real := os.path.realpath(folder), None)
        if trusted is not None:
            decisions[real] = trusted

    change_object(os.path.join(agent_dir, "trust.json"), change)
