"""Recognise the parts of a URL's path that may be a token."""

import re

from tinny.base.digest import digest

_WORD = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}|[A-Za-z0-9]{12,}")
_NEW_CAPITAL = re.compile(r"[a-z][A-Z]")
_HUMPS_OF_A_NAME = 3  # as in listAllUserNames
_PART = re.compile(r"[\w.~%+=-]+", re.A)
_NAME_WITH_A_NUMBER = re.compile(r"(?=.{,19}$)[A-Z]?[a-z]+\d{1,4}[a-z]*|\d{8}T\d{6}Z")  # or a snapshot's time
_ANNOUNCED = re.compile(r"/(?:[a-z]+[-_])?(?:token|apikey|key|secret|password)/\Z", re.I)
_SHORT = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[\w-]{8,}", re.A)
_STEP = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")  # from one kind of character to another
_STEPS_OF_A_NAME = 3  # as in Py311Wheels
_AZURE_FEED = "/_packaging/"  # its random parts are ids


def without_tokens(path: str) -> str:
    """`path` with stars for each part that looks random. A hash cannot be told from a token, and goes too."""
    if not _WORD.search(path):
        return path
    return "/".join("***" if any(map(_is_random, _WORD.findall(part))) else part for part in path.split("/"))


def with_placeholders(path: str) -> tuple[str, dict[str, str]]:
    """Also each token, by the start of the new path that ends in its placeholder.

    A placeholder is as long as its token, so the gate can swap the two in a reply that states its length.
    """
    tokens = {}
    for part in () if _AZURE_FEED in path else _PART.finditer(path):
        if _is_token(part[0]) or _ANNOUNCED.search(path, 0, part.start()):
            start = (path[: part.start()] + f"tinny{digest(part[0], 4)}").ljust(part.end(), "x")[: part.end()]
            tokens[start], path = part[0], start + path[part.end() :]
    return path, tokens


def _is_token(part: str) -> bool:
    if _SHORT.fullmatch(part) and len(_STEP.findall(part)) > max(_STEPS_OF_A_NAME, len(part) // 3):
        return True
    return any(_is_random(word) and not _NAME_WITH_A_NUMBER.fullmatch(word) for word in _WORD.findall(part))


def _is_random(word: str) -> bool:
    return len(_NEW_CAPITAL.findall(word)) > _HUMPS_OF_A_NAME if word.isalpha() else not word.isdigit()
