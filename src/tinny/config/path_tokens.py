"""Recognise the parts of a URL's path that may be a token."""

import re

_WORD = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}|[A-Za-z0-9]{12,}")
_NEW_CAPITAL = re.compile(r"[a-z][A-Z]")
_HUMPS_OF_A_NAME = 3  # as in listAllUserNames


def without_tokens(path: str) -> str:
    """`path` with stars for each part that looks random. A hash cannot be told from a token, and goes too."""
    if not _WORD.search(path):
        return path
    return "/".join("***" if any(map(_is_random, _WORD.findall(part))) else part for part in path.split("/"))


def _is_random(word: str) -> bool:
    return len(_NEW_CAPITAL.findall(word)) > _HUMPS_OF_A_NAME if word.isalpha() else not word.isdigit()
