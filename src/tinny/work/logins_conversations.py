"""Bring a host-mode box's conversations to the host, which loses nothing by it."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterator

from tinny.base.files import read_bytes, write_atomic
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.plan.spec import LoginStore
from tinny.work.logins_home import folder_in

MAX_BYTES = 256 << 20
MAX_DEPTH = 5
_NAME = re.compile(r"[\w-][\w.-]{0,199}", re.A)


def bring_back(store: LoginStore, home: str) -> None:
    """Only `.jsonl` files, as plain files. One that the host has must be ours, and must only have grown."""
    with Lock(f"{store.folder}/lock"):
        before = json.loads(read_bytes(ledger := f"{store.folder}/conversations.json", MAX_BYTES) or "{}")
        after = dict(before)
        for top, host in store.conversations:
            for folder, path, facts in _files(home, top, MAX_DEPTH):
                source, version = f"{home}/{path}", [facts.st_size, facts.st_mtime_ns]
                target = host + path.removeprefix(top)
                if before.get(source) == version:
                    continue
                try:
                    if _copy(folder, os.path.basename(path), target, is_ours=source in before):
                        after[source] = version
                    else:
                        say(f"the conversation {source} stays in the box's home, since the host has another {target}")
                except (OSError, Problem) as error:
                    say(f"the conversation {source} stays in the box's home: {error}")
        if after != before:
            write_atomic(ledger, json.dumps(after))


def _files(home: str, path: str, depth: int) -> Iterator[tuple[int, str, os.stat_result]]:
    with folder_in(home, path) as folder:
        if folder is None:
            return
        for name in filter(_NAME.fullmatch, os.listdir(folder)):
            try:
                facts = os.lstat(name, dir_fd=folder)
            except OSError:
                continue
            if stat.S_ISDIR(facts.st_mode) and depth:
                yield from _files(home, f"{path}/{name}", depth - 1)
            elif stat.S_ISREG(facts.st_mode) and name.endswith(".jsonl"):
                yield folder, f"{path}/{name}", facts


def _copy(folder: int, name: str, target: str, *, is_ours: bool) -> bool:
    # JSON has no NUL, so this ends at the hole of a sparse file.
    text = (read_bytes(name, MAX_BYTES, follow=False, folder=folder) or b"").partition(b"\0")[0]
    present = read_bytes(target, MAX_BYTES, follow=False)
    if present != text:
        if present is not None and not (is_ours and text.startswith(present)):
            return False
        write_atomic(target, text)
    return True
