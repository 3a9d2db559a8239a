"""Tell what the user made from what a box could have made, by the ledger and the time of birth."""

from __future__ import annotations

import fcntl
import os
import sys

from tinny.base.cache import unwatched
from tinny.base.digest import digest, folder_name
from tinny.base.files import list_folder, read_text, write_atomic
from tinny.base.paths import parents, state_path
from tinny.host.git_ledger import ledger_of, read_page

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tinny.base.cache import Watch

_MAX_RECORD_BYTES = 16 << 20
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_SIZE, _BTIME_OFFSET = 256, 80


def vouch(git_dir: str, time_ns: int) -> None:
    """A git directory that a box could write has been made harmless, and counts as made at `time_ns`."""
    write_atomic(_record_of(git_dir, "vouched"), f"{_identity(git_dir)} {time_ns}")


def vouched_at(git_dir: str, watch: Watch) -> int:
    """0 if never."""
    identity, _, time_ns = (read_text(watch(_record_of(git_dir, "vouched"))) or "").partition(" ")
    return int(time_ns) if identity and identity == _identity(git_dir) else 0


def suspect(git_dir: str, urls: Iterable[str]) -> None:
    """A box could have written these. It goes by path alone, since undoing or landing can bring them there anew."""
    write_atomic(_record_of(git_dir, "urls"), " ".join(map(digest, urls)))  # a URL may hold a password


def suspects(git_dir: str, watch: Watch) -> Callable[[str], bool]:
    digests = set((read_text(watch(_record_of(git_dir, "urls")), _MAX_RECORD_BYTES) or "").split())
    return lambda url: digest(url) in digests


def untouched(path: str, watch: Watch) -> bool:
    """Whether every box that could write at the real path `path` had ended before it was made or vouched for."""
    ends = [_last_end(page) for page in _exposing_pages(path, watch) if not _is_older_link(path, page)]
    if not ends:
        return True
    made = vouched_at(path, watch) or birth_time(path)
    return all(end is not None and end < made for end in ends)


def exposed_since(path: str, time_ns: int) -> bool:
    """Whether a box that ran at that time or later could write at `path`."""
    ends = [_last_end(page) for page in _exposing_pages(path, unwatched)]
    return any(end is None or end >= time_ns for end in ends)


def contested(path: str, watch: Watch) -> bool:
    """Whether a running box can write at `path`."""
    return any(_last_end(page) is None for page in _exposing_pages(path, watch))


def ever_exposed(path: str, watch: Watch) -> bool:
    """For files: an editor gives one a new birth, and keeps what a box wrote in it."""
    real = resolve(path, watch)
    return real is None or bool(_exposing_pages(real, watch))


def resolve(path: str, watch: Watch) -> str | None:
    """The real path, or None if the way there leads through a link that a box could have made."""
    from tinny.base.links import follow_links

    route = follow_links(path, lambda link: untouched(link, watch))
    return route.end if route.is_whole else None


def _exposing_pages(path: str, watch: Watch) -> list[str]:
    around = (path, *parents(path))
    ledgers = (watch(ledger_of(folder)) for folder in around)
    pages = (f"{ledger}/{name}" for ledger in ledgers for name in list_folder(ledger))
    return [watch(page) for page in pages if {*around}.isdisjoint(read_page(page)[0])]


def _is_older_link(path: str, page: str) -> bool:
    """A link cannot be edited, and moving it shows, so one at the top that is older than the page is as it was."""
    at_top = os.path.dirname(page) == ledger_of(os.path.dirname(path))
    return at_top and os.path.islink(path) and os.lstat(path).st_ctime_ns < birth_time(page)


def _last_end(page: str) -> int | None:
    """When the last box on this page ended; None while one runs."""
    with open(page, "r+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.utime(page)  # keeps this answer out of the cache, which would miss the box being killed
            return None
        if not read_page(page)[1]:  # one was killed, and all that is known is that it has ended by now
            file.truncate(file.read().rfind(b"\0") + 1)
        return os.fstat(file.fileno()).st_mtime_ns


def _record_of(git_dir: str, kind: str) -> str:
    return state_path("git-vouched-1", f"{folder_name(git_dir)}.{kind}")


def _identity(path: str) -> str:
    return f"{os.lstat(path).st_ino}:{birth_time(path)}" if os.path.lexists(path) else ""


def birth_time(path: str) -> int:
    """No program can set this time. It is 0 where the file system does not keep it."""
    if sys.platform != "linux":
        return int(getattr(os.lstat(path), "st_birthtime", 0) * 1e9) if os.path.lexists(path) else 0
    import ctypes
    import struct

    answer = ctypes.create_string_buffer(_STATX_SIZE)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if struct.unpack_from("I", answer)[0] & _STATX_BTIME else 0
