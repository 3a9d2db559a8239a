"""The system prompt, in the named sections that a session stores and patches."""

from collections.abc import Iterable, Mapping

from tinny.pie.context.resources import Resources
from tinny.pie.context.skills import Skill
from tinny.pie.models.protocol import Model
from tinny.pie.tools.protocol import Tool

PREAMBLE = (
    "You are pie, a coding agent. You work in the user's project through the tools below: "
    "find out how things stand, make the change that was asked for, and check that it works."
)
RULES = ("Keep answers short, and name the files that they concern.", "Say what you did not finish or could not check.")
DOCS = (
    "pie is part of tinny, and reads the settings, skills, prompt templates and sessions of the Pi agent. "
    "For questions about pie itself, see `pie --help`."
)
ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def prompt_sections(
    resources: Resources, tools: Iterable[Tool], cwd: str, model: Model | None = None
) -> dict[str, str]:
    active = {tool.declaration["name"]: tool for tool in tools}
    sections = {} if resources.system_prompt else _own_sections(active)
    sections["addendum"] = resources.addendum
    sections["project_context"] = "\n\n".join(
        f'<project_instructions path="{path.translate(ESCAPES)}">\n{text}\n</project_instructions>'
        for path, text in resources.context_files.items()
    )
    if active.keys() & {"read", "bash"}:
        sections["skills"] = _skills([skill for skill in resources.skills.values() if not skill.user_only])
    if model:
        sections["model"] = f"You run on {model['provider']}/{model['id']}."
    sections["cwd"] = cwd
    tagged = {name: f"<{name}>\n{text}\n</{name}>" for name, text in sections.items() if text}
    return {"preamble": resources.system_prompt or PREAMBLE, **tagged}


def _own_sections(tools: Mapping[str, Tool]) -> dict[str, str]:
    rules = dict.fromkeys([*(rule for tool in tools.values() for rule in tool.guidelines), *RULES])
    return {
        "tools": "\n".join(f"- {name}: {tool.snippet}" for name, tool in tools.items() if tool.snippet) or "(none)",
        "rules": "\n".join(f"- {rule}" for rule in rules),
        "docs": DOCS,
    }


def _skills(skills: list[Skill]) -> str:
    listed = "".join(
        f"<skill><name>{skill.name.translate(ESCAPES)}</name>"
        f"<description>{skill.description.translate(ESCAPES)}</description>"
        f"<location>{skill.path.translate(ESCAPES)}</location></skill>\n"
        for skill in skills
    )
    return listed and (
        "When a task fits one of these skills, read its file first. Paths in a skill start from the skill's folder.\n"
        f"<available_skills>\n{listed}</available_skills>"
    )
