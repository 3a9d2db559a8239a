"""Prompt templates: `/name arguments` stands for a file's text, with the arguments filled in."""

import os
import re

from tinny.base.record import Record
from tinny.pie.context.discovery import Found, Kind, files_ending
from tinny.pie.context.markdown import fields_of, read_markdown, split_fields, text_field
from tinny.pie.messages import Json

TEMPLATES = Kind("prompts", files_ending(".md"))
# A quote opens only at the start of a word, so an apostrophe is just a letter.
WORD = r"""(?s)(["'])(.*?)(?<!\\)\1(\S*)|\S+"""
PLACE = r"\$\{(\d{1,9}|@|ARGUMENTS):-([^}]*)\}|\$\{@:(\d{1,9})(?::(\d{1,9}))?\}|\$(\d{1,9}|@|ARGUMENTS)"


class Template(Record):
    name: str
    description: str
    body: str
    source_info: Json
    argument_hint: str = ""


def load_templates(files: list[Found], warnings: list[str]) -> dict[str, Template]:
    templates: dict[str, Template] = {}
    all_fields = fields_of([found.path for found in files])
    for found in files:
        name, fields = os.path.basename(found.path).removesuffix(".md"), all_fields[found.path]
        if isinstance(fields, str):
            warnings.append(fields)
        elif name in templates:
            warnings.append(f"{found.path} is not used: {templates[name].source_info['path']} is also /{name}")
        else:
            body = split_fields(read_markdown(found.path))[1]
            first = next(filter(str.strip, body.split("\n")), "")
            description = text_field(fields, "description") or first[:60] + "..." * (len(first) > 60)
            templates[name] = Template(name, description, body, found.info(), text_field(fields, "argument-hint"))
    return templates


def fill(body: str, arguments: str) -> str:
    words = [m[2].replace("\\" + m[1], m[1]) + m[3] if m[1] else m[0] for m in re.finditer(WORD, arguments)]

    def value(match: re.Match[str]) -> str:
        if match[3]:
            return " ".join(words[max(int(match[3]) - 1, 0) :][: int(match[4]) if match[4] else None])
        name = match[1] or match[5]
        chosen = words[max(int(name) - 1, 0) : int(name)] if name.isdigit() else words
        return " ".join(chosen) or match[2] or ""

    return re.sub(PLACE, value, body)
