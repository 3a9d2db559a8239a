"""Skills: instructions that the model reads when a task calls for them, or the user sends with `/skill:name`."""

import os
from collections.abc import Iterator

from tinny.base.record import Record
from tinny.pie.context.discovery import Found, Kind, visible
from tinny.pie.context.markdown import fields_of, read_markdown, split_fields, text_field
from tinny.pie.messages import Json
from tinny.pie.tools.ignoring import Ignores


class Skill(Record):
    name: str
    description: str
    path: str
    source_info: Json
    user_only: bool = False  # the model is not told of it


def _skill_files(root: str) -> Iterator[str]:
    # Loose files count at the top of Pi's folders, but only below the top of the folders that agents share.
    shared = root.endswith("/.agents/skills")

    def search(folder: str, ignores: Ignores) -> Iterator[str]:
        ignores = ignores.within(folder)
        if os.path.isfile(main := os.path.join(folder, "SKILL.md")) and not ignores.hides(main, False):
            yield main
            return
        for entry in visible(folder, ignores):
            if entry.is_dir():
                yield from search(entry.path, ignores)
            elif entry.name.endswith(".md") and (folder == root) != shared:
                yield entry.path

    return search(root, Ignores())


SKILLS = Kind("skills", _skill_files, shared=True)


def load_skills(files: list[Found], warnings: list[str]) -> dict[str, Skill]:
    skills: dict[str, Skill] = {}
    all_fields = fields_of([found.path for found in files])
    for found in files:
        path, fields = found.path, all_fields[found.path]
        if isinstance(fields, str):
            warnings.append(fields)
            continue
        if not (description := text_field(fields, "description")).strip():
            if path.endswith("/SKILL.md"):  # any other file may just be notes
                warnings.append(f"{path} has no description, so it is not used")
            continue
        name = text_field(fields, "name") or os.path.basename(os.path.dirname(path))
        if name in skills:
            warnings.append(f"{path} is not used: {skills[name].path} is also the skill {name}")
        else:
            skills[name] = Skill(name, description, path, found.info(), fields.get("disable-model-invocation") is True)
    return skills


def expand_skill(skill: Skill, request: str) -> str:
    """In the form that Pi recognises when it shows a session."""
    body = split_fields(read_markdown(skill.path))[1].strip()
    folder = os.path.dirname(skill.path)
    head = f'<skill name="{skill.name}" location="{skill.path}">\nReferences are relative to {folder}.'
    return f"{head}\n\n{body}\n</skill>\n\n{request.strip()}".rstrip()
