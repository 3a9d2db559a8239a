"""Bring the objects that a box has made into the host's repository, checked."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tinny.guest.git_side import GitError, Side, State, lines
from tinny.work.git.far_side import FarSide
from tinny.work.git.merge import REMOTES, Agreed, changed_entries, offered

# Harmless slips, which histories made by old tools have.
_SLIPS = "zeroPaddedFilemode badTimezone missingSpaceBeforeDate missingEmail missingTaggerEntry badFilemode".split()
_TOLERATED = ",".join(f"{slip}=ignore" for slip in _SLIPS)


def take_objects(host: Side, far: FarSide, base: Agreed, box: State, left: list[str]) -> None:
    """When this returns, the host has all that the box's new refs, HEAD, stashes, index entries and `left` lead to."""
    refs = offered(base, box)
    tips = {*refs.values(), *(box.stashes.keys() - base.stashes), box.tip, *left} - {base.tip, ""}
    rows = [line.split(" ") for entry in changed_entries(base.index, box.index).values() for line in entry.splitlines()]
    blobs = {blob: flags for mode, blob, _, flags in rows if mode != "160000" and "i" not in flags}
    shallow = _boundary(host, base, box)
    deepened = set(host.shallow()).difference(shallow)
    if not (tips or blobs or deepened):
        return
    known = [] if deepened else sorted({*base.refs.values(), base.tip} - {""})
    partial = any(Path(host.common_dir, "objects/pack").glob("*.promisor"))
    with tempfile.NamedTemporaryFile("w") as boundary:
        print(lines(shallow), end="", file=boundary, flush=True)
        env = {"GIT_SHALLOW_FILE": boundary.name} if shallow or deepened else {}
        fetched = sorted(value for name, value in refs.items() if name.startswith(REMOTES))
        if partial and fetched:  # what these lack, the remote has promised
            _index_pack(host, far.pack(fetched, known, []), ("--fsck-objects", "--promisor"), env)
            known += fetched
        checks = ("--fsck-objects",) if partial else (f"--strict={_TOLERATED}",)
        _index_pack(host, far.pack(sorted({*tips, *deepened}), known, list(blobs)), checks, env)
        needed = {*tips, *deepened, *(blob for blob, flags in blobs.items() if not (partial and "s" in flags))}
        options = (*(["--exclude-promisor-objects"] if partial else ()), *(() if deepened else ("--not", "--all")))
        host.git(
            "rev-list", "--objects", "--quiet", "--stdin", *options, feed=lines(needed), into=None, check=True, **env
        )
    if shallow != host.shallow():
        host.set_shallow(shallow)


def _boundary(host: Side, base: Agreed, box: State) -> list[str]:
    """Where the host's history will end. A box can deepen it or fetch a shallow branch, but cut nothing off."""
    commits = set(host.shallow()) - set(base.shallow).difference(box.shallow)
    if added := set(box.shallow).difference(base.shallow):
        present = host.git(
            "rev-list", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin", feed=lines(added)
        )
        commits |= added.difference(present.split())
    return sorted(commits)


def _index_pack(host: Side, chunks: Iterable[bytes], checks: tuple[str, ...], env: dict[str, str]) -> None:
    with _spooled(chunks, host.common_dir) as pack:
        if any(os.pread(pack.fileno(), 4, 8)):  # the number of objects
            host.git("index-pack", "--stdin", *checks, feed=pack, into=None, check=True, **env)


def take_lfs(host: Side, far: FarSide, sizes: dict[str, int]) -> None:
    if not sizes:
        return
    store = Path(host.common_dir, host.git("config", "lfs.storage", check=False).rstrip("\n") or "lfs")
    paths = {name: f"objects/{name[:2]}/{name[2:4]}/{name}" for name in sizes}
    missing = [name for name in sizes if not (store / paths[name]).exists()]
    if not missing:
        return
    with _spooled(far.files([f"lfs/{paths[name]}" for name in missing]), host.common_dir) as joined:
        for name in missing:
            target, content, left = store / paths[name], hashlib.sha256(), sizes[name]
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_suffix(f".{os.getpid()}.tmp")
            try:
                with draft.open("wb") as file:
                    while block := joined.read(min(left, 1 << 20)):
                        content.update(block)
                        left -= file.write(block)
                if content.hexdigest() != name:
                    raise GitError(f"the LFS object {name} does not have that hash")
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)


@contextmanager
def _spooled(chunks: Iterable[bytes], folder: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(dir=folder) as file:  # not in /tmp, which may be memory
        file.writelines(chunks)
        file.seek(0)
        yield file
