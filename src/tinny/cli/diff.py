"""`tinny diff`."""

import io
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator

from tinny.api.diff import diff as read_diff
from tinny.api.diff import names_a_draft
from tinny.base.progress import Progress
from tinny.base.text import count, printable, say
from tinny.cli.grammar import Call
from tinny.cli.pager import page
from tinny.work.diff_patch import FileDiff

_BOLD, _RED, _GREEN, _YELLOW, _CYAN = "1", "31", "32", "33", "36"
_IN_HUNK = {"+": _GREEN, "-": _RED, "@": _CYAN}
_NAME_COLUMN = 60


def diff(call: Call) -> None:
    first = call.words[0] if call.words else ""
    is_id = first.isascii() and first.isdigit() and len(first) < 19
    draft, paths = call.value("draft"), call.words[1:] if is_id else call.words
    if draft is None and first and names_a_draft(".", first):
        draft, paths = first, paths[1:]
    with Progress("comparing files"):
        files = read_diff(".", int(first) if is_id else None, paths, draft=draft)
    show_diff(call, files)


def show_diff(call: Call, files: Iterator[FileDiff]) -> None:
    if call.json:
        _print_json(files, with_patch=not call.has("stat"))
        return
    with Progress("comparing files"):
        # Totals need them all, and that must not be waited for behind a pager.
        known = [file.replace(patch=b"") for file in files] if call.has("stat") else list(itertools.islice(files, 1))
    if not known:
        say("no file differs")
        return
    files = itertools.chain(known, files)
    if os.isatty(1):
        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        page(_stat(files, colour) if call.has("stat") else _lines(files, colour))
    elif call.has("stat"):
        sys.stdout.writelines(_stat(files, False))
    else:
        sys.stdout.buffer.writelines(file.patch for file in files)


def _print_json(files: Iterable[FileDiff], *, with_patch: bool) -> None:
    """One file at a time, as the whole can be large."""
    print("[", end="")
    for number, file in enumerate(files):
        fields = file.as_dict() | {"patch": file.patch.decode(errors="surrogateescape")}
        fields |= {name: fields[name] and f"{fields[name]:06o}" for name in ("old_mode", "new_mode")}
        if not with_patch:
            del fields["patch"]
        print(f"{',' if number else ''}\n  {json.dumps(fields)}", end="")
    print("\n]")


def _lines(files: Iterable[FileDiff], colour: bool) -> Iterator[str]:
    for file in files:
        in_hunk = False
        for raw in io.BytesIO(file.patch):
            line = raw[:-1].decode(errors="backslashreplace")
            in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
            style = _IN_HUNK.get(line[0], "") if in_hunk else _YELLOW if line[0] == "#" else _BOLD
            yield _styled("\t".join(map(printable, line.split("\t"))), style, colour) + "\n"


def _stat(files: Iterable[FileDiff], colour: bool) -> Iterator[str]:
    rows = [file.replace(path=printable(file.path or ".")) for file in files]
    width = min(max(len(row.path) for row in rows), _NAME_COLUMN)
    for row in rows:
        facts = (_counts(row.insertions, row.deletions, colour), row.note)
        yield f"{row.status:8}  {row.path:{width}}  {'  '.join(filter(None, facts))}".rstrip() + "\n"
    totals = _counts(sum(row.insertions for row in rows), sum(row.deletions for row in rows), colour)
    yield f"{count(len(rows), 'file')} changed{totals and ', '}{totals}\n"


def _counts(insertions: int, deletions: int, colour: bool) -> str:
    parts = ((insertions, "+", _GREEN), (deletions, "-", _RED))
    return " ".join(_styled(f"{sign}{number}", style, colour) for number, sign, style in parts if number)


def _styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[m" if colour and style else text
