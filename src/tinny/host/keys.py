"""Find the real value of a secret. Only the gate calls this, for each request.

env NAME                             a variable of tinny's own process
setting PATH MARK START END KEY...   a slice of the text at KEY... in a JSON or TOML file
file PATH                            the whole of a file
package ...                          see `tinny.host.package_keys`
github HOST                          what `gh auth token` prints
pi ...                               see `tinny.host.pi_keys`
"""

from __future__ import annotations

import os

from tinny.base.digest import digest
from tinny.base.files import read_text
from tinny.base.loading import imported
from tinny.base.problem import Problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Secret(Protocol):
        @property
        def name(self) -> str: ...
        @property
        def source(self) -> tuple[str, ...]: ...


_ELSEWHERE = {
    "package": ("package_keys", "reveal_package"),
    "pi": ("pi_keys", "reveal_pi"),
    "github": ("github", "reveal_github"),
}
_settings: dict[tuple[str, ...], str] = {}


def reveal(secret: Secret) -> str:
    kind, *place = secret.source
    value: str | None
    if kind == "env":
        value = os.environ.get(place[0])
    elif kind == "file":
        value = read_text(place[0])
    elif kind == "setting":
        value = _settings.get(secret.source) or _settings.setdefault(secret.source, _read_setting(*place))
    else:
        module, function = _ELSEWHERE[kind]
        value = imported(f"tinny.host.{module}", function)(secret.source)
    if not (value := (value or "").strip()):
        raise Problem("secret_missing", f"{secret.name} has no value on the host", fix="set it, and start a new box")
    return value


def _read_setting(path: str, mark: str, start: str, end: str, *keys: str) -> str:
    """Only the key that was there at the start. One that replaced it may be meant for another host."""
    from tinny.base.settings import read_settings
    from tinny.config.settings import value_at

    text = value_at(read_settings(path), keys)
    if not isinstance(text, str) or digest(text, len(mark) // 2) != mark:
        raise Problem("secret_changed", f"a key in {path} has changed since this box started", fix="start a new box")
    return text[int(start) : int(end)]
