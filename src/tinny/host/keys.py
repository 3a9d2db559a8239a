"""Find the real value of a secret. Only the gate calls this, for each request, so a changed key counts at once.

env NAME                     a variable of tinny's own process
setting PATH PREFIX KEY...   the text at KEY... in a JSON or TOML file, less PREFIX (such as "Bearer ")
file PATH                    the whole of a file
package ...                  see `tinny.host.package_keys`
pi ...                       see `tinny.host.pi_keys`
"""

from __future__ import annotations

import os

from tinny.base.files import read_text
from tinny.base.problem import Problem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.spec import Secret

_ELSEWHERE = {"package": ("package_keys", "reveal_package"), "pi": ("pi_keys", "reveal_pi")}


def reveal(secret: Secret) -> str:
    kind, *place = secret.source
    value: str | None
    if kind == "env":
        value = os.environ.get(place[0])
    elif kind == "file":
        value = read_text(place[0])
    elif kind == "setting":
        from tinny.config.settings import text_at

        path, prefix, *keys = place
        value = text_at(path, keys).removeprefix(prefix)
    else:
        module, function = _ELSEWHERE[kind]
        value = getattr(__import__(f"tinny.host.{module}", fromlist=[function]), function)(secret.source)
    if not (value := (value or "").strip()):
        raise Problem("secret_missing", f"{secret.name} has no value on the host", fix="set it, and start a new box")
    return value
