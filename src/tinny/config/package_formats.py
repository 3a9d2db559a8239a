"""The settings files of package managers, from text to a tree of tables, lists and scalars, and back."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

from tinny.base.settings import parse_toml

Tree = dict[str, Any]
MAX_NESTING = 16
MAX_VALUES = 20_000  # YAML aliases can make a small file stand for a vast tree


def parse(form: str, text: str) -> Tree:
    """Raises `ValueError`, whose message never quotes the text: that may hold a password."""
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    try:
        tree = _READERS[form](text) or {}
    except Exception:  # each library has kinds of its own
        raise ValueError("its syntax is not valid") from None
    if not isinstance(tree, dict):
        raise ValueError("it holds no table of settings")
    pending: list[tuple[Any, int]] = [(tree, 0)]
    for value, depth in pending:
        if depth > MAX_NESTING or len(pending) > MAX_VALUES:
            raise ValueError(f"it is past the limit of {MAX_NESTING} levels or {MAX_VALUES} values")
        if isinstance(value, dict | list):
            pending += [(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
    return tree


def render(form: str, tree: Tree) -> str:
    return _WRITERS[form](tree) if tree else ""


def _read_ini(text: str) -> Tree:
    import configparser

    parser = configparser.RawConfigParser()
    parser.read_string(text)
    return {name: {key.replace("_", "-"): value for key, value in parser.items(name)} for name in parser.sections()}


def _write_ini(tree: Tree) -> str:
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {' '.join(value.split())}\n" for key, value in section.items())
        for name, section in tree.items()
    )


def _read_lines(text: str) -> Tree:
    pairs = re.findall(r"""(?m)^[ \t]*([^\s;#=]+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|([^;#\r\n]*))""", text)
    return {key.strip('"'): "".join(value).strip() for key, *value in pairs}


def _write_lines(tree: Tree) -> str:
    return "".join(f"{key}={' '.join(value.split())}\n" for key, value in tree.items())


def _read_yarnrc(text: str) -> Tree:
    return dict(re.findall(r'(?m)^"?([^\s"#]+)"?[ \t]+"?([^\s"]+)', text))


def _write_yarnrc(tree: Tree) -> str:
    return "".join(f'"{key}" {json.dumps(value) if "/" in value else value}\n' for key, value in tree.items())


def _read_netrc(text: str) -> Tree:
    """The standard library's reader takes only a path, and stumbles over a byte order mark."""
    words = iter(re.findall(r'"([^"]*)"|(\S+)', re.sub(r"(?m)^\s*#.*", "", text)))
    machines: Tree = {}
    entry: Tree = {}
    for _, word in words:
        if word == "default":
            entry = {}
        elif word == "machine":
            entry = machines.setdefault("".join(next(words)), {})
        elif word in ("login", "password", "account"):
            entry.setdefault(word, "".join(next(words)))
    return machines


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _write_toml(tree: Tree, path: tuple[str, ...] = ()) -> str:
    """With table headers, so that a line can be added in the box."""
    lines = "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in tree.items() if not isinstance(value, dict))
    header = f"[{'.'.join(map(_toml, path))}]\n" if path and lines else ""
    tables = (_write_toml(value, (*path, key)) for key, value in tree.items() if isinstance(value, dict))
    return header + lines + "".join(tables)


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.allow_duplicate_keys = False, 4096, True
    return yaml


def _write_yaml(tree: Tree) -> str:
    _yaml().dump(tree, text := io.StringIO())
    return text.getvalue()


def _read_xml(text: str) -> Any:
    from xml.etree import ElementTree

    def convert(element: ElementTree.Element) -> Any:
        children: Tree = {}
        for child in element:
            children.setdefault(child.tag.rpartition("}")[2], []).append(convert(child))
        return {tag: found if found[1:] else found[0] for tag, found in children.items()} or (
            element.text or ""
        ).strip()

    return convert(ElementTree.fromstring(text.strip()))


def _element(tag: str, value: Any) -> str:
    from html import escape

    if isinstance(value, list):
        return "".join(_element(tag, item) for item in value)
    inner = "\n" + "".join(map(_element, value, value.values())) if isinstance(value, dict) else escape(value)
    return f"<{tag}>{inner}</{tag}>\n"


_READERS: dict[str, Any] = {
    "ini": _read_ini,
    "lines": _read_lines,
    "netrc": _read_netrc,
    "toml": parse_toml,
    "xml": _read_xml,
    "yaml": lambda text: _yaml().load(text),
    "yarnrc": _read_yarnrc,
}
_WRITERS: dict[str, Callable[[Tree], str]] = {
    "ini": _write_ini,
    "lines": _write_lines,
    "toml": _write_toml,
    "xml": lambda tree: _element("settings", tree),
    "yaml": _write_yaml,
    "yarnrc": _write_yarnrc,
}
