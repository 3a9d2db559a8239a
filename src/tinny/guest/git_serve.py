"""Answer the keeper's requests about views, one by one. Each has the fields `VIEW VERB ARGUMENTS`, the last as JSON."""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from tinny.guest.git_locks import clear_orphans, first_line
from tinny.guest.git_names import CHUNK_BYTES, PACK
from tinny.guest.git_side import Change, CutShortError, DestroyedError, GitError, RaceError, Side, is_no_room, lines
from tinny.guest.wire import sized, split_fields

ERRORS = {74: CutShortError, 75: RaceError, 76: DestroyedError}  # by an answer's status


def main() -> None:
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    while size := sys.stdin.buffer.read(4):
        view, verb, arguments = map(os.fsdecode, split_fields(sys.stdin.buffer.read(int.from_bytes(size, "big"))))
        try:
            with tempfile.TemporaryDirectory() as empty:
                status, answer = 0, _VERBS[verb](Side("git", view, view, empty, env), **json.loads(arguments)) or b""
        except (GitError, OSError) as error:
            kind = CutShortError if isinstance(error, OSError) and is_no_room(str(error)) else type(error)
            status = next((status for status, each in ERRORS.items() if each is kind), 1)
            answer = str(error).encode(errors="backslashreplace")
        sys.stdout.buffer.write(bytes([status]) + sized(answer))
        sys.stdout.buffer.flush()


def _read(side: Side, abandoned: bool, borrows: bool) -> bytes:
    view = Path(side.git_dir)
    if borrows and not (view / "objects/info/alternates").exists():
        raise DestroyedError("the box destroyed its own git directory")
    side.clear_own_lock()
    clear_orphans(view, abandoned=abandoned)
    answer = {
        "state": vars(side.read()),
        "lfs": {path.name: path.stat().st_size for path in view.glob(f"lfs/objects/??/??/{'?' * 64}")},
        "worktrees": {path.parent.name: first_line(str(path)) for path in view.glob("worktrees/*/gitdir")},
        "modules": [str(path.relative_to(view / "modules")) for path in _git_dirs(view / "modules")],
        "left": _left_behind(side),
    }
    return json.dumps(answer).encode()


def _left_behind(side: Side) -> list[str]:
    """The commits that were made on a detached HEAD, which then moved away, so that only the reflog has them."""
    log = Path(side.git_dir, "logs/HEAD")
    made, left = set(), set()
    for line in log.read_text(encoding="latin-1").split("\n") if log.is_file() else ():
        moved, _, why = line.partition("\t")
        old, new, *_ = *moved.split(" "), ""
        if old in made and why.startswith(f"checkout: moving from {old} "):
            left.add(old)
        elif not why.startswith(("checkout: ", "tinny: ")):
            made.add(new)
    words = ("rev-list", "--ignore-missing", "--stdin", "--not", "--all")
    return sorted(left.intersection(side.git(*words, feed=lines(left), check=False).split())) if left else []


def _git_dirs(folder: Path) -> list[Path]:
    if (folder / "HEAD").is_file():
        return [folder]
    return [found for below in folder.glob("*") if not below.is_symlink() for found in _git_dirs(below)]


def _pack(side: Side, wanted: list[str], known: list[str], blobs: list[str]) -> bytes:
    """What the view holds itself of all that `wanted` leads to, and of `blobs`."""
    words = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin")
    # Blobs apart, since a partial clone can lack one that a known commit leads to.
    lists = ([*wanted, *(f"^{name}" for name in known)] if wanted else [], blobs)
    objects = "".join(side.git(*words, feed=lines(names)) for names in lists if names)
    with open(f"{side.git_dir}/{PACK}", "wb") as pack:
        side.git("pack-objects", "-q", "--local", "--stdout", "--delta-base-offset", feed=objects, into=pack)
    return _send(side, [PACK], 0)


def _send(side: Side, names: list[str], offset: int) -> bytes:
    """One chunk of these files, joined."""
    chunk = bytearray()
    for name in names:
        with open(f"{side.git_dir}/{name}", "rb") as file:
            file.seek(offset)
            chunk += file.read(CHUNK_BYTES - len(chunk))
            offset = max(0, offset - os.fstat(file.fileno()).st_size)
    return bytes(chunk)


def _apply(side: Side, change: dict[str, Any], shallow: list[str] | None) -> None:
    if shallow is not None:
        side.set_shallow(shallow)
    side.apply(Change(**change), "tinny: from the host")


def _settings(side: Side) -> bytes:
    return os.fsencode("\0".join(side.settings()))


_VERBS: dict[str, Any] = {"read": _read, "pack": _pack, "send": _send, "apply": _apply, "settings": _settings}
