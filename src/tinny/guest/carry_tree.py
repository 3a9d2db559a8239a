"""One carried folder or file, on either side: what the other side has of it, and what has changed here since."""

from __future__ import annotations

import os
import stat
import time
import unicodedata
from collections.abc import Sequence
from typing import IO, NamedTuple

from tinny.guest import carry_records as records
from tinny.guest.carry_records import Item, write_item, write_piece
from tinny.guest.folders import OpenFolders, chmod_in

Stamp = tuple[int, ...]
UNFINISHED = ".tinny-carried-"  # begins the name of a file that is still being written
KEPT_MODES = 0o1777  # nothing from a box runs as the user for others
_TICK_NS = 20_000_000  # a second change within one tick of the kernel's clock would leave the same stamp


class Rules(NamedTuple):
    source: str  # on the host
    is_folder: bool
    writable: bool
    stops: Sequence[str] = ()  # paths in it that are hidden, or are trees of their own
    drops_caches: bool = False  # those that the box makes stay in the box
    keeps_both: bool = False  # of a file that both sides changed. Otherwise the newer stays
    stays_readable: bool = False  # on the host, or no checkpoint could hold what a box has closed


class Changes(NamedTuple):
    gone: list[str]  # children first
    made: list[tuple[str, Stamp]]  # parents first
    notes: dict[str, str]
    size: int


class TooLargeError(Exception):
    pass


class Tree:
    """`top` is the open folder, or the one that holds the file."""

    def __init__(self, number: int, rules: Rules, top: int, *, in_box: bool) -> None:
        self.number, self.rules, self.top, self._in_box = number, rules, top, in_box
        self.only = "" if rules.is_folder else os.path.basename(rules.source)
        self.known: dict[str, Stamp] = {}  # how each path stood here when both sides last had the same
        self._stops = set(rules.stops)
        self._folded = {_folded(path) + "/" for path in rules.stops}
        self._is_ours = in_box or rules.writable  # so that its modes may be changed to get at it

    def folders(self, needs: int) -> OpenFolders:
        return OpenFolders(".", self.top, needs if self._is_ours and not self.only else 0)

    def admits(self, item: Item) -> bool:
        """The host's file system may take two spellings for one name."""
        if self.only:
            return item.kind == records.FILE and item.path == self.only
        return self._in_box or not (_folded(item.path) + "/").startswith(tuple(self._folded))

    def mode_for(self, item: Item) -> int:
        reading = stat.S_IRUSR | (stat.S_IXUSR if item.kind == records.FOLDER else 0)
        return item.mode & KEPT_MODES | (reading if self.rules.stays_readable and not self._in_box else 0)

    def stamp(self, facts: os.stat_result) -> Stamp:
        mode = stat.S_IFMT(facts.st_mode) | facts.st_mode & KEPT_MODES
        if stat.S_ISDIR(mode):
            return (mode,)
        # Each new draft links to git's packs, which changes their ctime.
        return mode, facts.st_size, facts.st_mtime_ns, facts.st_ino, facts.st_ctime_ns if self.rules.writable else 0

    def agree(self, stamps: dict[str, Stamp]) -> None:
        for path, stamp in stamps.items():
            if stamp:
                self.known[path] = stamp
            else:
                self.known.pop(path, None)

    def changes(self) -> Changes:
        now, notes = self._walk()
        unseen = tuple(f"{path}/".lstrip("/") for path in notes)  # not known is not the same as removed
        made = [(path, stamp) for path, stamp in now.items() if self.known.get(path) != stamp]
        gone = [path for path in self.known.keys() - now.keys() if not f"{path}/".startswith(unseen)]
        gone += [path for path, new in made if is_folder(self.known.get(path, new)) != is_folder(new)]
        size = sum(stamp[1] for _, stamp in made if not is_folder(stamp))
        return Changes(sorted(gone, reverse=True), made, notes, size)

    def write(self, out: IO[bytes], changes: Changes, room: int) -> tuple[dict[str, Stamp], int]:
        """Returns what to `agree` once the other side has it, and the room that is left. It adds to the notes."""
        stamps: dict[str, Stamp] = {}
        for path in () if self.only else changes.gone:
            write_item(out, Item(records.GONE, self.number, path))
            stamps[path] = ()
        if not changes.made:
            return stamps, room
        with self.folders(stat.S_IRUSR | stat.S_IXUSR) as folders:
            for path, stamp in changes.made:
                try:
                    item, stamp, file = self._open(folders, path, stamp)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    changes.notes[path] = str(error.strerror).lower()
                    continue
                if file is None:
                    write_item(out, item)
                else:
                    with file:
                        if (size := os.fstat(file.fileno()).st_size) > room:
                            changes.notes[path] = f"at most {records.MAX_BYTES >> 30} GiB travel at a time"
                            continue
                        room -= size
                        write_item(out, item)
                        while size and (piece := file.read(min(size, records.PIECE))):
                            write_piece(out, piece)
                            size -= len(piece)
                        write_piece(out, b"")
                stamps[path] = stamp
        return stamps, room

    def open_file(self, folder: int, name: str, flags: int) -> int:
        flags |= os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            descriptor = os.open(name, flags, dir_fd=folder)
        except PermissionError:
            if not self._is_ours:
                raise
            mode = os.lstat(name, dir_fd=folder).st_mode
            chmod_in(folder, name, mode | stat.S_IRUSR | stat.S_IWUSR)
            try:
                descriptor = os.open(name, flags, dir_fd=folder)
            finally:
                chmod_in(folder, name, mode)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise FileNotFoundError(0, "it is no longer a file")
        return descriptor

    def _open(self, folders: OpenFolders, path: str, stamp: Stamp) -> tuple[Item, Stamp, IO[bytes] | None]:
        if is_folder(stamp):
            return Item(records.FOLDER, self.number, path, stamp[0] & KEPT_MODES), stamp, None
        folder, name = folders.around(path)
        if stat.S_ISLNK(stamp[0]):
            return Item(records.LINK, self.number, path, 0, stamp[2], os.readlink(name, dir_fd=folder)), stamp, None
        facts = os.fstat(descriptor := self.open_file(folder, name, os.O_RDONLY))
        if 0 < (wait := facts.st_ctime_ns + _TICK_NS - time.time_ns()) <= _TICK_NS:
            time.sleep(wait / 1e9)
        item = Item(records.FILE, self.number, path, facts.st_mode & KEPT_MODES, facts.st_mtime_ns)
        return item, self.stamp(facts), open(descriptor, "rb", buffering=0)

    def _walk(self) -> tuple[dict[str, Stamp], dict[str, str]]:
        now = {} if self.only else {"": self.stamp(os.fstat(self.top))}  # before it is opened up
        notes: dict[str, str] = {}
        waiting = [""]
        with self.folders(stat.S_IRUSR | stat.S_IXUSR) as folders:
            while waiting:
                path = waiting.pop()
                try:
                    folder = folders.open(path)
                    names = [self.only] if self.only else os.listdir(folder)
                    if self._in_box and self.rules.drops_caches and path not in self.known and _is_cache(path, names):
                        del now[path]
                    else:
                        waiting += self._look(folder, path, names, now)
                except FileNotFoundError:
                    now.pop(path)
                except OSError as error:
                    notes[path] = str(error.strerror).lower()
                if len(now) > records.MAX_ENTRIES:
                    raise TooLargeError(f"it has more than {records.MAX_ENTRIES:,} files")
        return now, notes

    def _look(self, folder: int, path: str, names: list[str], now: dict[str, Stamp]) -> list[str]:
        """Stamp what is in one folder, and return the folders among that."""
        if names and (path.count("/") + 1 >= records.MAX_DEPTH or len(os.fsencode(path)) + 256 > records.MAX_PATH):
            raise OSError(0, "it lies too deep")
        inner, start = [], f"{path}/" if path else ""
        for name in names:
            if (each := start + name) in self._stops or name.startswith(UNFINISHED):
                continue
            try:
                facts = os.lstat(name, dir_fd=folder)
            except FileNotFoundError:
                continue
            if stat.S_IFMT(facts.st_mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                now[each] = self.stamp(facts)
                if stat.S_ISDIR(facts.st_mode) and not self.only:
                    inner.append(each)
        return inner


def is_folder(stamp: Stamp) -> bool:
    return stat.S_ISDIR(stamp[0])


def _is_cache(path: str, names: list[str]) -> bool:
    """uv tags a virtual environment too, but the next box needs that as it does `node_modules`."""
    return os.path.basename(path) == "__pycache__" or ("CACHEDIR.TAG" in names and "pyvenv.cfg" not in names)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path).casefold()
