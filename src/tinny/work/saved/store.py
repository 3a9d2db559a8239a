"""Bytes by their hash, in one SQLite file for each project."""

from __future__ import annotations

import os
from _blake2 import blake2b

from tinny.base.digest import digest
from tinny.base.files import make_folder
from tinny.base.locks import Lock
from tinny.base.problem import Problem
from tinny.work.saved.snapshot import store_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterator
else:  # any edit between two runs puts this on the start path, and the package adds only dates to it
    import _sqlite3 as sqlite3

PIECE_BYTES = 4 << 20
_KEY_BYTES = 20
HOLE = bytes(PIECE_BYTES)  # this very object stands for a piece that takes no room in its file
_HOLE_KEY = "4d00a72cbfa3b2f4a231b85d8e17057393d07e03"

# What fits in one piece is the row (key, 0). Anything larger is the row (key, 1), which lists the keys of its pieces,
# so a large file that changed a little costs a little.
_SCHEMA = """
    PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS content (key TEXT PRIMARY KEY, is_list INTEGER NOT NULL, data BLOB NOT NULL);
"""
_COMMIT_BYTES = 64 << 20
_STEP = 1000


class Store:
    """Use it in `with`, which keeps pruning away meanwhile and makes what was added last."""

    def __init__(self, folder: str, *, pruning: bool = False) -> None:
        self._path = f"{make_folder(folder)}/store.sqlite"
        self.lock = store_lock(folder, pruning=pruning)
        self._pending = 0

    def __enter__(self) -> Store:
        self.lock.acquire()
        try:
            with Lock(f"{self._path}.opening"):  # SQLite does not wait for a change of journal mode
                self.database = sqlite3.connect(self._path, timeout=3600)
                if not self.database.execute("SELECT 1 FROM sqlite_master").fetchall():  # or it waits for writers
                    self.database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self.lock.release()
            raise self._problem(error) from None
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            if error is None:
                self.database.commit()
        except sqlite3.Error as failure:
            error = failure
        finally:
            self.database.close()
            self.lock.release()
        if isinstance(error, sqlite3.Error):
            raise self._problem(error) from None

    def put(self, data: bytes) -> str:
        pieces = (data[at : at + PIECE_BYTES] for at in range(0, len(data), PIECE_BYTES))
        return self.put_stream(lambda _: next(pieces, b""))[0]

    def put_stream(self, read: Callable[[int], bytes]) -> tuple[str, int]:
        """Save all that `read` gives, which is short only at the end. Returns its key and size."""
        keys: list[str] = []
        size = 0
        while (piece := read(PIECE_BYTES)) or not keys:
            keys.append(_HOLE_KEY if piece is HOLE else self._add(digest(piece, _KEY_BYTES), False, piece))
            size += len(piece)
            if len(piece) < PIECE_BYTES:
                break
        if _HOLE_KEY in keys:
            self._add(_HOLE_KEY, False, HOLE)
        if len(keys) == 1:
            return keys[0], size
        listed = " ".join(keys).encode()
        return self._add(blake2b(listed, digest_size=_KEY_BYTES, person=b"pieces").hexdigest(), True, listed), size

    def pieces(self, key: str) -> Iterator[bytes]:
        row = self.database.execute("SELECT is_list, data FROM content WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"{key} is missing")
        if row[0]:
            for piece in row[1].decode().split():
                yield from [HOLE] if piece == _HOLE_KEY else self.pieces(piece)
        else:
            yield row[1]

    def read(self, key: str) -> bytes:
        return b"".join(self.pieces(key))

    def sizes(self) -> dict[str, int]:
        return dict(self.database.execute("SELECT key, length(data) FROM content"))

    def lists(self) -> dict[str, list[str]]:
        """The keys of the pieces of all that has several."""
        rows = self.database.execute("SELECT key, data FROM content WHERE is_list")
        return {key: data.decode().split() for key, data in rows}

    def keep_only(self, keys: set[str]) -> None:
        """Remove all else, and give the room back. It goes in steps, since a full disk has none for a long journal."""
        self.database.execute("PRAGMA secure_delete = FAST")  # or each freed page would be written again
        gone = [row for row in self.database.execute("SELECT key FROM content").fetchall() if row[0] not in keys]
        for at in range(0, len(gone), _STEP):
            self.database.executemany("DELETE FROM content WHERE key = ?", gone[at : at + _STEP])
            self.database.commit()
        while self.database.execute("PRAGMA freelist_count").fetchone()[0]:
            self.database.executescript(f"PRAGMA incremental_vacuum({_STEP}); PRAGMA wal_checkpoint;")

    def _add(self, key: str, is_list: bool, data: bytes) -> str:
        added = self.database.execute("INSERT OR IGNORE INTO content VALUES (?, ?, ?)", (key, is_list, data)).rowcount
        self._pending += added * len(data)
        if self._pending > _COMMIT_BYTES:  # or the journal would need as much room again
            self.database.commit()
            self._pending = 0
        return key

    def _problem(self, error: sqlite3.Error) -> Problem:
        if isinstance(error, sqlite3.OperationalError):
            return Problem("store_failed", f"cannot use {self._path}: {error}", fix="free some disk space")
        fix = f"remove {os.path.dirname(self._path)}, and with it this project's checkpoints"
        return Problem("store_damaged", f"{self._path} is damaged: {error}", fix=fix)
