"""Everything that the user's and the project's files add to a conversation."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.pie.context.discovery import Found, Kind, Source, discover, standard_sources
from tinny.pie.context.instructions import instruction_files
from tinny.pie.context.markdown import read_markdown, unused
from tinny.pie.context.settings import Settings
from tinny.pie.context.skills import SKILLS, Skill, expand_skill, load_skills
from tinny.pie.context.templates import TEMPLATES, Template, fill, load_templates
from tinny.pie.messages import Json
from tinny.pie.tools.paths import resolve


class Resources(Record):
    context_files: Mapping[str, str] = {}  # path to text
    system_prompt: str = ""  # in place of pie's own
    addendum: str = ""
    skills: Mapping[str, Skill] = {}
    templates: Mapping[str, Template] = {}
    warnings: Sequence[str] = ()

    def expand(self, text: str) -> str:
        """What `/skill:name ...` or `/template ...` stands for. Other text is returned as it is."""
        if not (match := re.match(r"/(\S+)\s*", text)):
            return text
        name, rest = match[1], text[match.end() :]
        if name.startswith("skill:") and (skill := self.skills.get(name.removeprefix("skill:"))):
            return expand_skill(skill, rest)
        return fill(self.templates[name].body, rest) if name in self.templates else text

    def commands(self) -> list[Json]:
        """As RPC's `get_commands` lists them."""
        named: list[tuple[str, str, Template | Skill]] = [(n, "prompt", one) for n, one in self.templates.items()]
        named += [(f"skill:{name}", "skill", skill) for name, skill in self.skills.items()]
        return [
            {"name": name, "description": one.description, "source": source, "sourceInfo": one.source_info}
            for name, source, one in named
        ]


def load_resources(
    settings: Settings,
    *,
    system_prompt: str | None = None,
    append_system_prompt: Sequence[str] = (),
    skills: Sequence[str] = (),
    prompt_templates: Sequence[str] = (),
    no_skills: bool = False,
    no_prompt_templates: bool = False,
    no_context_files: bool = False,
    more_sources: Callable[[Kind], Sequence[Source]] = lambda kind: (),
) -> Resources:
    """The options are Pi's flags. `more_sources` rank below the user's and the project's own."""
    warnings: list[str] = []
    cwd = settings.cwd

    def find(kind: Kind, given: Sequence[str], only_given: bool) -> list[Found]:
        warnings.extend(f"{path} does not exist" for path in given if not os.path.exists(resolve(path, cwd)))
        usual = [] if only_given else [*standard_sources(kind, settings), *more_sources(kind)]
        return discover(kind, [*usual, Source(given, cwd, "temporary")])

    def read(path: str) -> str:
        try:
            return read_markdown(path)
        except Problem as problem:
            warnings.append(unused(problem))
            return ""

    def prompt_text(given: Sequence[str], name: str) -> str:
        """Each of `given` is a file or the text itself. With none, the project's file `name` or else the user's."""
        if not given:
            given = [path for folder in settings.folders() if os.path.isfile(path := os.path.join(folder, name))][-1:]
        return "\n\n".join(read(path) if os.path.isfile(path := os.path.join(cwd, one)) else one for one in given)

    return Resources(
        {} if no_context_files else {path: read(path) for path in instruction_files(cwd, settings.agent_dir)},
        prompt_text([system_prompt] if system_prompt else [], "SYSTEM.md"),
        prompt_text(append_system_prompt, "APPEND_SYSTEM.md"),
        load_skills(find(SKILLS, skills, no_skills), warnings),
        load_templates(find(TEMPLATES, prompt_templates, no_prompt_templates), warnings),
        warnings,
    )
