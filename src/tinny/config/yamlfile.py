"""Read tinny's own YAML files strictly. Every refusal names the file, the field and the fix."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from tinny.base.files import read_text
from tinny.base.problem import BAD_INPUT, Problem

MAX_BYTES = 256 << 10
MAX_NESTING = 32
MAX_DIGITS = 100
MAX_VALUES = 20_000  # with every alias written out

VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
PATH_PART = r"(?!\.\.?(?:/|$))[A-Za-z0-9._-]+"
PACKAGE = (r"[^-\s\0][^\s\0]*", "an npm package, such as some-agent@latest")
_ANY_TEXT = r"[^\0]*"
_HALF_CHARACTER = r"[\ud800-\udc7f\udd00-\udfff]"  # the other surrogates stand for bytes in a file's name

T = TypeVar("T")


class _Constructor(SafeConstructor):
    """Only what JSON can hold, so that `show` can print it. As in YAML 1.2, a date is text."""


def _whole_number(constructor: SafeConstructor, node: Any) -> Any:
    """Python cannot print one of thousands of digits."""
    if len(node.value) > MAX_DIGITS:
        raise ValueError(f"line {node.start_mark.line + 1}: a number has more than {MAX_DIGITS} digits")
    return constructor.construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _whole_number)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
for _tag in ("binary", "set", "omap", "pairs"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_undefined)


def read_yaml(path: str) -> Field | None:
    """The file's one document, or None if there is no file."""
    text = read_text(path, MAX_BYTES)
    return None if text is None else parse_yaml(text, path)


def parse_yaml(text: str, origin: str) -> Field:
    whole = Field(None, origin)
    try:
        _check_limits(text, whole)
        loader = YAML(typ="safe", pure=True)
        loader.Constructor = _Constructor
        return Field(loader.load(text), origin)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        # A duplicate key's message goes on to quote both values, which may be private.
        whole.refuse(f"{line}{str(error.problem).partition(' with value')[0]}", "correct the YAML")
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:  # it lets these out
        whole.refuse(str(error).partition("\n")[0], "correct the YAML")


def _check_limits(text: str, whole: Field) -> None:
    """Measure the document, aliases written out, before any of it is built."""
    anchors: dict[str, tuple[int, int]] = {}  # how many values each stands for, and how deep they go
    unclosed: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count before it
    deepest = [0]  # for the document and each open collection
    count = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                whole.refuse(f"the alias *{event.anchor} has no anchor that ends before it", "write the value out")
            size, depth = anchors[event.anchor]
            count += size
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, events.ScalarEvent):
            anchors[event.anchor] = (1, 0)
            count += 1
        elif isinstance(event, events.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            unclosed.append((event.anchor, count))
            deepest.append(0)
            count += 1
        elif isinstance(event, events.CollectionEndEvent):
            (anchor, before), depth = unclosed.pop(), deepest.pop() + 1
            anchors[anchor or ""] = (count - before, depth)
            deepest[-1] = max(deepest[-1], depth)
        if len(unclosed) + deepest[-1] > MAX_NESTING:
            whole.refuse(f"it is nested deeper than the limit of {MAX_NESTING}", "make it flatter")
        if count > MAX_VALUES:
            whole.refuse(f"with its aliases it holds more than the limit of {MAX_VALUES} values", "make it smaller")


class Field:
    """A value and where it came from. Each method returns it as one type, or refuses it."""

    def __init__(self, value: Any, origin: str, name: str = "") -> None:
        self.value, self.origin, self.name = value, origin, name

    def refuse(self, fault: str, fix: str) -> NoReturn:
        message = f"{self.origin}: {self.name}: {fault}" if self.name else f"{self.origin}: {fault}"
        raise Problem("config_invalid", message, fix=fix, status=BAD_INPUT, file=self.origin, field=self.name) from None

    def __getitem__(self, key: str) -> Field:
        """A field of this mapping. One that is missing has the value None."""
        return Field(self._mapping().get(key), self.origin, f"{self.name}.{key}" if self.name else key)

    def only(self, known: Collection[str]) -> Field:
        """Refuse any other field, since a misspelt one would do nothing."""
        for key in self._mapping():
            if key not in known:
                close = difflib.get_close_matches(key.lower(), known, n=1)
                fix = f"did you mean {close[0]}?" if close else f"remove it; the fields are {', '.join(known)}"
                self[key].refuse("there is no such field", fix)
        return self

    def entries(self) -> dict[str, Field]:
        return {key: self[key] for key in self._mapping()}

    def each(self, read: Callable[[Field], T]) -> tuple[T, ...]:
        if not isinstance(self.value, list | None):
            self.refuse("it must be a list", "write it in brackets, as in [one, two]")
        return tuple(read(Field(item, self.origin, f"{self.name}[{at}]")) for at, item in enumerate(self.value or ()))

    def optional(self, read: Callable[[Field], T]) -> T | None:
        return None if self.value is None else read(self)

    def text(self, pattern: str = _ANY_TEXT, meaning: str = "text with no NUL in it") -> str:
        if self.value is None:
            self.refuse("it is missing", "give it a value")
        if not isinstance(self.value, str):
            fix = "put it in quotes" if pattern == _ANY_TEXT else f"write {meaning}, in quotes"
            self.refuse("it must be text", fix)
        if re.search(_HALF_CHARACTER, self.value):
            self.refuse("it holds half of a character", "write the character itself in place of its \\u escape")
        if not re.fullmatch(pattern, self.value):
            self.refuse(f"{self.value!r} is not valid here", f"write {meaning}")
        return self.value

    def choice(self, *choices: str) -> str:
        return self.text("(?ai)" + "|".join(map(re.escape, choices)), " or ".join(choices)).lower()

    def flag(self, default: bool) -> bool:
        if not isinstance(self.value, bool | None):
            self.refuse("it must be true or false", "write one of them, without quotes")
        return default if self.value is None else self.value

    def using(self, read: Callable[[Any], T]) -> T:
        """Read it with a function that knows nothing of files and fields."""
        try:
            return read(self.value)
        except Problem as problem:
            self.refuse(problem.message, problem.fix)

    def version(self, current: int) -> None:
        """For a whole document, in which no version means the first."""
        if self["version"].value is not None and repr(self["version"].value).strip("'") != str(current):
            self["version"].refuse(f"this tinny reads only version {current}", "update tinny, or remove that line")

    def home_path(self) -> str:
        return self.text(rf"{PATH_PART}(/{PATH_PART})*", "a path from the home folder, such as .config/tool")

    def by_variable(self) -> dict[str, Field]:
        for name, field in (entries := self.entries()).items():
            if not re.fullmatch(VARIABLE, name):
                field.refuse("this cannot be a variable's name", "use letters, digits and _")
        return entries

    def environment(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, field.text()) for name, field in self.by_variable().items())

    def _mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict | None):
            self.refuse("it must be a mapping", "write `name: value` pairs")
        for key in self.value or ():
            if not isinstance(key, str):
                self.refuse(f"the name {key!r} must be text", "put it in quotes")
        return self.value or {}
