"""Keep a folder filled with a box's mounts, and tell the host what the box changes there.

It runs beside the box, which has the parts of that folder read-only or writable, as its spec says.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import IO

from tinny.guest import carry_records as records
from tinny.guest.carry_records import Item, write_item
from tinny.guest.carry_tree import Rules, Stamp, TooLargeError, Tree
from tinny.guest.carry_unpack import MAX_NOTES, unpack


def main() -> None:
    top = sys.argv[1]
    with suppress(records.BrokenError, BrokenPipeError), open(0, "rb") as source, open(1, "wb", records.PIECE) as out:
        if first := source.readline():
            _serve(top, _lay_out(f"{top}/{records.FILES}", **json.loads(first)), source, out)


def _lay_out(files: str, points: dict[str, bool], rules: list[list[object]]) -> list[Tree]:
    """Each path is the host's, below `files`. All that is mounted or mounted over must be there from the start."""
    for path, is_folder in points.items():
        os.makedirs(files + (path if is_folder else os.path.dirname(path)), exist_ok=True)
        if not is_folder:
            open(files + path, "xb").close()
    trees = []
    for number, each in enumerate(map(Rules._make, rules)):
        top = os.open(files + (each.source if each.is_folder else os.path.dirname(each.source)), os.O_RDONLY)
        trees.append(Tree(number, each, top, in_box=True))
    return trees


def _serve(top: str, trees: list[Tree], source: IO[bytes], out: IO[bytes]) -> None:
    offered: list[tuple[Tree, dict[str, Stamp]]] = []
    while verb := source.read(1):
        if verb == records.TAKEN:
            for tree, stamps in offered:
                tree.agree(stamps)
            continue
        if verb == records.SEND:
            for note in unpack(source, trees, only_writable=False):
                write_item(out, note)
            open(f"{top}/{records.READY}", "ab").close()
        else:
            offered = _offer([tree for tree in trees if tree.rules.writable], out)
        write_item(out, Item(records.END))
        out.flush()


def _offer(trees: list[Tree], out: IO[bytes]) -> list[tuple[Tree, dict[str, Stamp]]]:
    offered, room = [], records.MAX_BYTES
    for tree in trees:
        try:
            changes = tree.changes()
        except TooLargeError as error:
            write_item(out, Item(records.NOTE, tree.number, text=str(error)))
            continue
        stamps, room = tree.write(out, changes, room)
        offered.append((tree, stamps))
        for path, note in list(changes.notes.items())[:MAX_NOTES]:
            write_item(out, Item(records.NOTE, tree.number, path, text=note))
    return offered
