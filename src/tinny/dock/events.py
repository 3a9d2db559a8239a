"""A resident's log: lines of JSON in numbered files, of which only the newest are kept."""

from __future__ import annotations

import contextlib
import json
import os

from tinny.base.excerpts import shortened
from tinny.base.files import list_folder, remove_file
from tinny.base.locks import Lock
from tinny.base.timestamps import timestamp
from tinny.dock.names import resident_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Event = dict[str, Any]

SEGMENT_BYTES, SEGMENTS = 1 << 20, 16
LONGEST_TEXT = 128 << 10  # of one field
_BLOCK = 16 << 10


def append(name: str, event: str, /, **fields: object) -> None:
    """Add `{"ts", "event", **fields}`, less the fields that are None. Any process or thread may.

    On a full disk the event is lost, so that no caller takes a prompt that is stored for one that is not.
    """
    given = {key: shortened(v, LONGEST_TEXT) if isinstance(v, str) else v for key, v in fields.items() if v is not None}
    with contextlib.suppress(OSError), Lock(resident_path(name, "log", "lock")):
        line = json.dumps({"ts": timestamp(), "event": event, **given}, separators=(",", ":")) + "\n"
        numbers = _numbers(name)
        number = numbers[-1] if numbers else 1
        if numbers and not _takes_more(_path(name, number)):
            number += 1
            for old in numbers[: 1 - SEGMENTS]:
                remove_file(_path(name, old))
        with open(os.open(_path(name, number), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
            file.write(line.encode())


class Reader:
    """Gives each event once, from the oldest or from the last `tail`. Call `read` again for what came since."""

    def __init__(self, name: str, tail: int | None = None) -> None:
        self._name = name
        self._number, self._offset = (0, 0) if tail is None else _place_of_last(name, tail)

    def read(self) -> Iterator[Event]:
        for number in _numbers(self._name):
            if number > self._number:
                self._number, self._offset = number, 0
            if number == self._number:
                yield from self._rest()

    def _rest(self) -> Iterator[Event]:
        try:
            with open(_path(self._name, self._number), "rb") as file:
                file.seek(self._offset)
                lines = file.read().split(b"\n")[:-1]  # what has no end yet is still being written, or was torn
        except FileNotFoundError:
            return
        for line in lines:
            self._offset += len(line) + 1
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                continue  # a power cut can leave zeros in a file
            if isinstance(event, dict) and all(isinstance(event.get(key), str) for key in ("ts", "event")):
                yield event


def read(name: str, tail: int | None = None) -> list[Event]:
    return list(Reader(name, tail).read())


def _place_of_last(name: str, count: int) -> tuple[int, int]:
    """Reads backwards, and no further than it must."""
    for number in reversed(_numbers(name)):
        try:
            with open(_path(name, number), "rb") as file:
                end = file.seek(0, os.SEEK_END)
                while end:
                    start = file.seek(max(0, end - _BLOCK))
                    block, at = file.read(end - start), end - start
                    while (at := block.rfind(b"\n", 0, at)) >= 0:
                        if not count:
                            return number, start + at + 1
                        count -= 1
                    end = start
        except FileNotFoundError:
            break
    return 0, 0


def _takes_more(path: str) -> bool:
    """After a torn line the next file begins, so that no two events are ever fused."""
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        return size == 0 or (size < SEGMENT_BYTES and os.pread(file.fileno(), 1, size - 1) == b"\n")


def _numbers(name: str) -> list[int]:
    files = list_folder(resident_path(name, "log"))
    return [int(file[:-7]) for file in files if file.endswith(".ndjson") and file[:-7].isdecimal()]


def _path(name: str, number: int) -> str:
    return resident_path(name, "log", f"{number:010d}.ndjson")
