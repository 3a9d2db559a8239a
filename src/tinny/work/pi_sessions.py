"""Keep a box's copy of one folder's Pi sessions in step with the host's.

The box never gets the host's folder. That may hold other projects' sessions, and the host's Pi would follow a
link left there, or start work in whatever folder a session's first line names.
"""

from __future__ import annotations

import marshal
import os
import stat
import time

from tinny.base.files import list_folder, make_folder, write_atomic
from tinny.base.locks import Lock
from tinny.base.text import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

    from tinny.plan.spec import SessionCopy

    Version = tuple[int, int, int] | None

_SUFFIX = ".jsonl"
_CHUNK = 1 << 20  # also the longest header that Pi looks for


def exchange_all(copies: Iterable[SessionCopy]) -> None:
    for sessions in copies:
        _exchange(sessions)


def _exchange(sessions: SessionCopy) -> None:
    """Bring what the box added to the host, and what the host changed to the box. The host loses nothing."""
    with Lock(f"{sessions.copy}.lock"):
        os.chmod(make_folder(sessions.copy), 0o700)
        before = _read_ledger(ledger := f"{sessions.copy}.agreed-1")
        agreed = {}
        for name in {*list_folder(sessions.host), *list_folder(sessions.copy)}:
            if name.endswith(_SUFFIX):
                try:
                    agreed[name] = _settle(sessions, name, *before.get(name, (None, None)))
                except OSError as error:
                    say(f"cannot copy Pi's session {name} between {sessions.host} and the box: {error.strerror}")
        if agreed != before:
            write_atomic(ledger, marshal.dumps(agreed), durable=False)


def _read_ledger(path: str) -> dict[str, tuple[Version, Version]]:
    try:
        with open(path, "rb") as file:
            return dict(marshal.loads(file.read()))
    except (OSError, EOFError, ValueError, TypeError):
        return {}  # every file is then compared by content


def _settle(sessions: SessionCopy, name: str, host_then: Version, box_then: Version) -> tuple[Version, Version]:
    """Settle one file, given the versions last agreed on, and return those now agreed on."""
    host_path, box_path = f"{sessions.host}/{name}", f"{sessions.copy}/{name}"
    host, box = _version(host_path), _version(box_path)
    if (host, box) == (host_then, box_then):
        return host, box
    if box and box != box_then:
        if not host or _begins_with(box_path, host_path):
            if _copy(box_path, host_path, sessions.cwd):
                return _version(host_path), box
        elif not _begins_with(host_path, box_path):  # both went on, or the box rewrote it: keep both
            fork = f"{host_path.removesuffix(_SUFFIX)}-{os.urandom(4).hex()}{_SUFFIX}"
            if _copy(box_path, fork, sessions.cwd):
                say(f"a session differs between the host and the box, so both are kept; the box's is {fork}")
    if host:
        return host, _version(box_path) if _copy(host_path, box_path, sessions.cwd) else box
    if host_then and box == box_then and box:
        os.unlink(box_path)  # deleted on the host
        return None, None
    return host, box


def _version(path: str) -> Version:
    try:
        facts = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return (facts.st_ino, facts.st_size, facts.st_mtime_ns) if stat.S_ISREG(facts.st_mode) else None


def _open(path: str) -> BinaryIO:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _begins_with(path: str, beginning: str) -> bool:
    """But for a torn last line, which an agent that goes on leaves out."""
    with _open(path) as whole, _open(beginning) as part:
        while chunk := part.read(_CHUNK):
            if (other := whole.read(len(chunk))) != chunk:
                lines = chunk[: chunk.rfind(b"\n") + 1]
                return other.startswith(lines) and b"\n" not in (rest := part.read(_CHUNK)) and len(rest) < _CHUNK
    return True


def _copy(source: str, target: str, cwd: str) -> bool:
    """Copy the file if it is a session of `cwd`. Its time is kept, since `--continue` takes the newest."""
    with _open(source) as old:
        if not _is_header(chunk := old.readline(_CHUNK), cwd):
            return False
        temporary = f"{make_folder(os.path.dirname(target))}/{os.urandom(6).hex()}.tmp"
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
            try:
                # JSON has no NUL, so this ends at the hole of a sparse file, which could be of any size.
                while chunk and new.write(chunk.partition(b"\0")[0]) == len(chunk):
                    chunk = old.read(_CHUNK)
                new.flush()
                changed = min(os.fstat(old.fileno()).st_mtime_ns, time.time_ns())
                os.utime(new.fileno(), ns=(changed, changed))
                os.replace(temporary, target)
            except BaseException:
                os.unlink(temporary)
                raise
    return True


def _is_header(line: bytes, cwd: str) -> bool:
    import json

    try:
        # Pi passes over a line that is not strict JSON, as with NaN, and would take the next for the header.
        header = json.loads(line.decode(), parse_constant=int)
    except (ValueError, RecursionError):
        return False
    is_whole = line.endswith(b"\n") and isinstance(header, dict) and isinstance(header.get("id"), str)
    return is_whole and header.get("type") == "session" and header.get("cwd") == cwd
