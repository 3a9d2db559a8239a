"""The manual as data: its pages, and their blocks, inline code, links and anchors."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    place: str
    kind: str  # all that follows the opening fence. A reader is shown none of it
    text: str

    @property
    def is_shell(self):
        return self.kind in ("sh", "console")

    def commands(self):
        """Each command, with the lines of output that are shown for it, or None in a block that shows none."""
        text = self.text.replace("\\\n", "")
        if self.kind == "sh":
            return [(line, None) for line in text.splitlines() if line.strip() and not line.startswith("#")]
        before, *parts = re.split(r"(?m)^\$ ", text)
        assert not before, f"{self.place}: a console block begins with `$ `"
        return [(part.splitlines()[0], part.splitlines()[1:]) for part in parts]


@functools.cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    found = [token for token in _tokens(page) if token.type in ("fence", "code_block")]
    return [Block(f"{page}:{token.map[0] + 1}", token.info.strip(), token.content) for token in found]


def spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [target for token in _inline(page) if (target := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page):
    """As GitHub makes them."""
    tokens, made = _tokens(page), []
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[at + 1].children)
            made.append(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    return made
