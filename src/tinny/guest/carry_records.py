"""The records in which files travel between the host and a box that cannot mount them."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

READY, FILES = "ready", "files"  # in the carrier's folder
SEND, FETCH, TAKEN = b"S", b"F", b"T"  # what the host says. A batch follows the first, and answers the first two
FOLDER, FILE, LINK, GONE, NOTE, END = b"d", b"f", b"l", b"x", b"n", b"e"

MAX_BYTES = 16 << 30  # in one batch
MAX_ENTRIES = 1_000_000  # in one mount
MAX_DEPTH = 128
MAX_PATH = 4096
PIECE = 1 << 18

_HEAD = struct.Struct("!cHHqHH")
_LENGTH = struct.Struct("!I")


class BrokenError(Exception):
    """The stream has ended, or is not in this format."""


class Item(NamedTuple):
    """The pieces of a FILE follow it, and then an empty one."""

    kind: bytes
    tree: int = 0
    path: str = ""  # from the tree's top
    mode: int = 0
    mtime_ns: int = 0
    text: str = ""  # a link's target, or a note


def write_item(out: IO[bytes], item: Item) -> None:
    path, text = os.fsencode(item.path), os.fsencode(item.text)
    mtime = max(-(1 << 63), min(item.mtime_ns, (1 << 63) - 1))
    out.write(_HEAD.pack(item.kind, item.tree, item.mode, mtime, len(path), len(text)) + path + text)


def write_piece(out: IO[bytes], piece: bytes) -> None:
    out.write(_LENGTH.pack(len(piece)))
    out.write(piece)


def read_items(source: IO[bytes], trees: int) -> Iterator[Item]:
    """Those of one batch. The caller takes the pieces of each file before it asks for the next."""
    while True:
        kind, tree, mode, mtime, path_size, text_size = _HEAD.unpack(_take(source, _HEAD.size))
        if kind == END:
            return
        path, text = _take(source, path_size), _take(source, text_size)
        names = path.split(b"/")
        is_plain = not {b"", b".", b".."}.intersection(names) if path else kind in (FOLDER, NOTE)
        is_small = len(names) <= MAX_DEPTH and max(path_size, text_size) <= MAX_PATH
        is_known = kind in (FOLDER, FILE, LINK, GONE, NOTE) and tree < trees
        if not (is_plain and is_small and is_known) or b"\0" in path + text:
            raise BrokenError("a record is damaged")
        yield Item(kind, tree, os.fsdecode(path), mode, mtime, os.fsdecode(text))


def read_pieces(source: IO[bytes]) -> Iterator[bytes]:
    while size := _LENGTH.unpack(_take(source, _LENGTH.size))[0]:
        if size > PIECE:
            raise BrokenError("a record is damaged")
        yield _take(source, size)


def _take(source: IO[bytes], size: int) -> bytes:
    if len(data := source.read(size)) != size:
        raise BrokenError("the connection has ended")
    return data
