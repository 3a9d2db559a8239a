"""Code in a theme's syntax colours. It is imported after the first paint."""

from __future__ import annotations

import functools

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from tinny.pie.tui.text import Line

_ROLES = {
    "Comment": "Comment",
    "Keyword.Type": "Type",
    "Keyword": "Keyword",
    "Operator.Word": "Keyword",
    "Name.Tag": "Keyword",
    "Name.Function": "Function",
    "Name.Decorator": "Function",
    "Name.Class": "Type",
    "Name.Builtin": "Type",
    "Name": "Variable",
    "Literal.Number": "Number",
    "Literal": "String",
    "Operator": "Operator",
    "Punctuation": "Punctuation",
}
_STYLES = {f"Token.{kind}": f"class:syntax{role}" for kind, role in _ROLES.items()}
_STYLES |= {"Token.Generic.Inserted": "class:toolDiffAdded", "Token.Generic.Deleted": "class:toolDiffRemoved"}
_ENDINGS = {"yml": "yaml", "h": "c", "mjs": "js", "jsonl": "json"}
_LONGEST = 20_000  # some lexers take quadratic time


def highlighted(code: str, language: str) -> Line:
    """`language` is a name or a file's ending."""
    if len(code) > _LONGEST or not (lexer := _lexer(language.lower())):
        return [("class:mdCodeBlock", code)]
    pieces = [(_style(str(kind)), text) for kind, text in lexer.get_tokens(code + "\n") if text]
    return [*pieces[:-1], (pieces[-1][0], pieces[-1][1].removesuffix("\n"))]


@functools.lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(_ENDINGS.get(language, language), stripnl=False)
    except ClassNotFound:
        return None


@functools.cache
def _style(kind: str) -> str:
    return next((style for start, style in _STYLES.items() if kind.startswith(start)), "class:mdCodeBlock")
