"""Expand `~`, `$NAME` and `${NAME}` in the source of a mount."""

from __future__ import annotations

import os

from tinny.config.values import bad_value, is_variable_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from tinny.config.options import MountOption

# A path is shown in messages and in the box, so no variable that may hold a key is made part of one.
_SENSITIVE_WORDS = frozenset("AUTH COOKIE GPG KEY KEYS PASS PAT SOCK SOCKET SSH".split())
_SENSITIVE_PARTS = "APIKEY CREDENTIAL GNUPG KUBECONFIG PASSPHRASE PASSWD PASSWORD SECRET TOKEN".split()


def expand_mount(mount: MountOption, folder: str, environ: Mapping[str, str]) -> MountOption:
    """The mount with an absolute source and target. A relative source starts at `folder`."""
    text = mount.source
    source = _expand_variables(text, environ)
    if text.startswith("~"):
        source = os.path.expanduser(source)
    if text.startswith(("~", "$")) and not text.startswith("$$") and not source.startswith("/"):
        raise bad_value(f"{text} does not expand to an absolute path", "make it begin with /")
    source = os.path.join(folder, source)
    return mount.replace(source=source, target=mount.target or os.path.normpath("/" + source.lstrip("/")))


def _expand_variables(text: str, environ: Mapping[str, str]) -> str:
    return "$".join(_expand_part(part, environ) for part in text.split("$$"))


def _expand_part(text: str, environ: Mapping[str, str]) -> str:
    first, *pieces = text.split("$")
    expanded = [first]
    for piece in pieces:
        if piece.startswith("{") and "}" in piece:
            name, _, rest = piece[1:].partition("}")
        else:
            end = next((i for i, c in enumerate(piece) if not is_variable_name(f"_{c}")), len(piece))
            name, rest = piece[:end], piece[end:]
        expanded += [_variable(name, environ), rest]
    return "".join(expanded)


def _variable(name: str, environ: Mapping[str, str]) -> str:
    if not is_variable_name(name):
        raise bad_value("only $NAME and ${NAME} are expanded in a source", "write $$ for a dollar sign")
    upper = name.upper()
    if _SENSITIVE_WORDS.intersection(upper.split("_")) or any(part in upper for part in _SENSITIVE_PARTS):
        raise bad_value(f"${name} may hold a credential, so it is not expanded", "use a variable of another name")
    if not environ.get(name):
        raise bad_value(f"the variable {name} is not set", f"run `export {name}=PATH` first")
    return environ[name]
