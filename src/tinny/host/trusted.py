"""The content of a project file that was last in force, kept where no box can reach it.

Only the last is kept. Otherwise a box could bring back, from git, a wider file that the user once trusted.
"""

from __future__ import annotations

from tinny.base.digest import folder_name
from tinny.base.files import read_bytes, remove_file, write_atomic
from tinny.base.record import Record

_TRUSTED, _WITHDRAWN = b"1 trusted", b"1 withdrawn"  # the first line, with the format's version


class InForce(Record):
    content: bytes
    trusted: bool  # once withdrawn it grants nothing, but its limits still may not be dropped unasked


def in_force(project_state: str, path: str) -> InForce | None:
    if (data := read_bytes(_record(project_state, path))) is None:
        return None
    status, _, content = data.partition(b"\n")
    return InForce(content, status == _TRUSTED)


def put_in_force(project_state: str, path: str, content: bytes | None, *, trusted: bool = True) -> None:
    """A `content` of None: there is no file."""
    record = _record(project_state, path)
    if content is None:
        remove_file(record)
    else:
        write_atomic(record, (_TRUSTED if trusted else _WITHDRAWN) + b"\n" + content)


def _record(project_state: str, path: str) -> str:
    return f"{project_state}/trust/{folder_name(path)}"
