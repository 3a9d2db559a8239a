"""Write a session to a file: as a page, or its current branch as JSONL."""

from __future__ import annotations

import os

from tinny.base.files import write_atomic
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.timestamps import timestamp
from tinny.pie.session.entries import chained, new_header, time_in_name
from tinny.pie.session.file import Session
from tinny.pie.session.lines import encode
from tinny.pie.session.page import page


def export_html(session: Session, target: str | None = None, source: str | None = None) -> str:
    """Write the page and return its path. `source` is the file of a session that `Session.read` gave."""
    source = source or session.path
    if not session.entries:
        raise Problem("session_empty", "the session has nothing to export", fix="send a prompt first")
    if target and target.endswith(".jsonl"):  # as in `--export *.jsonl`, where it is the next session
        fix = "export one session at a time, to a name that ends in .html"
        message = f"{target} would be the session itself or another one, not a page"
        raise Problem("export_refused", message, fix=fix, status=BAD_INPUT)
    name = os.path.basename(source or session.id).removesuffix(".jsonl")
    return _write(target or f"pie-session-{name}.html", page(session).encode(errors="replace"), source)


def export_jsonl(session: Session, target: str | None = None) -> str:
    data = encode([new_header(session.cwd) | {"id": session.id}, *chained(session.branch())])
    return _write(target or f"session-{time_in_name(timestamp())}.jsonl", data, session.path)


def _write(target: str, data: bytes, source: str | None) -> str:
    target = os.path.expanduser(target)
    real = os.path.realpath(target)
    if (source and real == os.path.realpath(source)) or (os.path.exists(real) and not os.path.isfile(real)):
        message = f"{target} is the session itself, or not a plain file"
        raise Problem("export_refused", message, fix="export to another file", status=BAD_INPUT)
    try:
        write_atomic(os.path.abspath(target), data, durable=False)
    except OSError as error:
        raise Problem("export_failed", f"cannot write {target}: {error.strerror}", fix="pick another path") from None
    return target
