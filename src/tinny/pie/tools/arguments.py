"""Check a call's arguments against the tool's JSON Schema, after mending what models often get slightly wrong."""

import json
import math
import operator
import re
from typing import Any

from tinny.pie.messages import Json
from tinny.pie.tools.protocol import Tool, ToolError

TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
NUMBER = r"\s*[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d+)?\s*"
NUMBER_BOUNDS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "exclusiveMinimum": (operator.gt, "more than"),
    "exclusiveMaximum": (operator.lt, "less than"),
}
SIZE_BOUNDS = {"string": "Length", "array": "Items", "object": "Properties"}
Checked = tuple[Any, list[str]]  # the mended value, and what is still wrong with it


def check_arguments(tool: Tool, arguments: Json) -> Json:
    """The arguments to run the tool with, after its `prepare`. Those given are left as they are."""
    schema = tool.declaration["parameters"]
    try:
        value, errors = _Checker(schema, True).check(tool.prepare(arguments) if tool.prepare else arguments, schema, "")
    except RecursionError:
        value, errors = {}, ["root: it is nested too deeply"]
    if errors:
        listed = "".join(f"  - {error}\n" for error in errors[:20])
        received = json.dumps(arguments, indent=2, ensure_ascii=False)
        name = tool.declaration["name"]
        raise ToolError(f'Validation failed for tool "{name}":\n{listed}\nReceived arguments:\n{received}')
    return dict(value)


class _Checker:
    def __init__(self, root: Json, mend: bool) -> None:
        self.root, self.mend = root, mend

    def fits(self, value: Any, schema: Any) -> bool:
        return not _Checker(self.root, False).check(value, schema, "")[1]

    def check(self, value: Any, schema: Any, path: str) -> Checked:
        where = path[1:] or "root"
        if not isinstance(schema, dict):
            return value, [f"{where}: is not allowed"] if schema is False else []
        errors: list[str] = []
        for part in schema.get("allOf", []) + ([self._target(schema["$ref"])] if "$ref" in schema else []):
            value, more = self.check(value, part, path)
            errors += more
        for word in "anyOf", "oneOf":
            if word in schema:
                tries = (self.check(value, option, path)[0] for option in schema[word])
                for one in (value, *tries):
                    fitting = sum(self.fits(one, option) for option in schema[word])
                    if fitting == 1 or (fitting and word == "anyOf"):
                        value = one
                        break
                else:
                    errors.append(f"{where}: must match one of the allowed forms")
        if self.mend and (members := _members(schema)) and not _among(value, members):
            value = next((one for one in members if _among(one, _as(value, _type(one)))), value)
        types = [wanted] if isinstance(wanted := schema.get("type", []), str) else wanted
        if types and not _is(value, types):
            options = [one for kind in types if self.mend for one in _as(value, kind) if _is(one, [kind])]
            if not options:
                return value, [f"{where}: expected {' or '.join(types)}, got {_type(value)}"]
            value = options[0]
        more = []
        if isinstance(value, dict):
            value, more = self._object(value, schema, path)
        elif isinstance(value, list):
            value, more = self._array(value, schema, path)
        if "if" in schema:
            more += self.check(value, schema.get("then" if self.fits(value, schema["if"]) else "else"), path)[1]
        if "not" in schema and self.fits(value, schema["not"]):
            more.append(f"{where}: has a form that is not allowed")
        return value, errors + more + [f"{where}: must {demand}" for demand in _unmet(value, schema)]

    def _object(self, value: Json, schema: Json, path: str) -> Checked:
        known, required = schema.get("properties", {}), schema.get("required", [])
        errors = [f"{f'{path}.{name}'[1:]}: is required" for name in required if name not in value]
        mended = {}
        for name, item in value.items():
            if (
                self.mend
                and item is None
                and name in known
                and name not in required
                and not self.fits(None, known[name])
            ):
                continue
            rules = [rule for pattern, rule in schema.get("patternProperties", {}).items() if _search(pattern, name)]
            for rule in ([known[name]] if name in known else []) + rules or [schema.get("additionalProperties")]:
                item, more = self.check(item, rule, f"{path}.{name}")
                errors += more
            mended[name] = item
        return mended, errors

    def _array(self, value: list[Any], schema: Json, path: str) -> Checked:
        first, others = schema.get("prefixItems", []), schema.get("items")
        if isinstance(others, list):
            first, others = others, schema.get("additionalItems")
        items = [
            self.check(item, first[at] if at < len(first) else others, f"{path}.{at}") for at, item in enumerate(value)
        ]
        return [item for item, _ in items], [error for _, errors in items for error in errors]

    def _target(self, reference: str) -> Any:
        start, *steps = reference.split("/")
        schema: Any = self.root if start == "#" else False
        for step in steps:
            if isinstance(schema, list):
                schema = {str(at): item for at, item in enumerate(schema)}
            schema = isinstance(schema, dict) and schema.get(step.replace("~1", "/").replace("~0", "~"), False)
        return schema


def _type(value: Any) -> str:
    return "integer" if isinstance(value, float) and value.is_integer() else TYPES.get(type(value), "object")


def _is(value: Any, types: list[str]) -> bool:
    if isinstance(value, float) and not math.isfinite(value):
        return False
    return _type(value) in types or (_type(value) == "integer" and "number" in types)


def _as(value: Any, kind: str) -> list[Any]:
    """What `value` could be meant as. Null is never text: that would overwrite a file with the word."""
    if kind == "array":
        return [[value]]
    if isinstance(value, dict | list):
        return []
    if kind == "string":
        return [] if value is None else [json.dumps(value)]
    if isinstance(value, str):
        words = {"true": 1, "false": 0, "": 0, "null": None}
        value = float(value) if re.fullmatch(NUMBER, value) else words.get(value.lower(), math.nan)
    if not math.isfinite(number := value or 0):
        return []
    if kind == "boolean":
        return [bool(number)] if number in (0, 1) else []
    if kind == "null":
        return [] if number else [None]
    return [int(number) if kind == "integer" or number == int(number) else number]


def _members(schema: Json) -> list[Any] | None:
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _among(value: Any, members: list[Any]) -> bool:
    return any(value == one and _type(value) == _type(one) for one in members)


def _unmet(value: Any, schema: Json) -> list[str]:
    unmet, kind = [], _type(value)
    if (allowed := _members(schema)) is not None and not _among(value, allowed):
        unmet.append(f"be one of {json.dumps(allowed)}")
    if kind in ("integer", "number"):
        for word, (holds, text) in NUMBER_BOUNDS.items():
            if word in schema and not holds(value, schema[word]):
                unmet.append(f"be {text} {schema[word]}")
        if (step := schema.get("multipleOf")) and abs(math.remainder(value, step)) > 1e-9:
            unmet.append(f"be a multiple of {step}")
    if size := SIZE_BOUNDS.get(kind):
        if len(value) < (least := schema.get(f"min{size}", 0)):
            unmet.append(f"have a length of at least {least}")
        if len(value) > (most := schema.get(f"max{size}", math.inf)):
            unmet.append(f"have a length of at most {most}")
    if kind == "string" and "pattern" in schema and not _search(schema["pattern"], value):
        unmet.append(f"match {schema['pattern']}")
    if (
        kind == "array"
        and schema.get("uniqueItems")
        and len({json.dumps(v, sort_keys=True) for v in value}) < len(value)
    ):
        unmet.append("hold no item twice")
    return unmet


def _search(pattern: str, text: str) -> bool:
    try:
        return bool(re.search(pattern, text))
    except re.error:
        return True  # JavaScript's syntax, which the tool itself will have to check
