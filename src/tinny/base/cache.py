"""Remember what was parsed or looked up until a file that it came from changes."""

from __future__ import annotations

import marshal
import os
import sys
import time

from tinny.base.digest import digest
from tinny.base.files import list_folder, remove_file, write_atomic
from tinny.base.paths import cache_path, package_path
from tinny.base.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")
    Watch = Callable[[str], str]

# File times are coarse: a file changed this lately could change again and keep its stamp.
SETTLE_NS = 20_000_000
MAX_ENTRIES = 512
FLEETING = "<fleeting>"  # watch this, and the result is not remembered
_installed: list[object] = []


def stamp(path: str) -> tuple[int, int, int] | None:
    """What changes when the file or folder at `path` does."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_ctime_ns, facts.st_ino, facts.st_size


def unwatched(path: str) -> str:
    """In place of `watch`, for a result that is not remembered."""
    return path


def cached(name: str, key: object, compute: Callable[[Watch], T]) -> T:
    """The result of `compute(watch)`, computed again only when `key`, tinny or a watched path has changed.

    `compute` calls `watch(path)`, which returns the path, before it reads that file or folder or finds it
    missing. The result is made of records, tuples, lists, dicts and scalars, and never holds a secret.
    """
    path = _entry(name, key)
    try:
        with open(path, "rb") as file:
            stamps, plain = marshal.loads(file.read())
        if all(stamp(watched) == then for watched, then in stamps.items()):
            remembered: T = from_plain(plain)
            return remembered
    except (OSError, EOFError, ValueError, TypeError, AttributeError):
        pass  # missing or damaged: make it again
    stamps = {}

    def watch(watched: str) -> str:
        stamps.setdefault(watched, stamp(watched))
        return watched

    settled = time.time_ns() - SETTLE_NS
    value = compute(watch)
    if FLEETING not in stamps and all(then is None or then[0] < settled for then in stamps.values()):
        write_atomic(path, marshal.dumps((stamps, to_plain(value))), durable=False)
        _prune(os.path.dirname(path))
    return value


def cached_each(folder: str, paths: list[str], compute: Callable[[str], T]) -> dict[str, T]:
    """By path, the result of `compute(path)` for files in `folder`, computed again only for those that changed."""
    entry = _entry("each", folder)
    try:
        with open(entry, "rb") as file:
            known = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        known = {}
    settled = time.time_ns() - SETTLE_NS
    results, fresh = {}, {}
    for path in paths:
        if (now := stamp(path)) and path in known and known[path][0] == now:
            results[path] = from_plain(known[path][1])
        else:
            results[path] = compute(path)
            if now and now[0] < settled:
                fresh[path] = now, to_plain(results[path])
    if fresh:
        kept = {path: value for path, value in known.items() if stamp(path) == value[0]}
        write_atomic(entry, marshal.dumps(kept | fresh), durable=False)
    return results


def put_by(name: str, key: object, plain: object) -> None:
    """Keep a value of tuples, lists, dicts and scalars for the next `take`."""
    write_atomic(path := _entry(name, key), marshal.dumps(plain), durable=False)  # type: ignore[arg-type]
    _prune(os.path.dirname(path))


def take(name: str, key: object) -> Any:
    """What was put by, once, or None."""
    try:
        with open(path := _entry(name, key), "rb") as file:
            os.unlink(path)
            return marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return None


def forget(name: str) -> None:
    """Have all that `cached` keeps under this name computed again."""
    for entry in list_folder(folder := cache_path("facts")):
        if entry.startswith(f"{name}-"):
            remove_file(f"{folder}/{entry}")


def _entry(name: str, key: object) -> str:
    # An installer writes every file anew. Looking once keeps a keeper that outlives an upgrade to its own entries.
    if not _installed:
        _installed.append(stamp(package_path("__init__.py")))
    return cache_path("facts", f"{name}-{digest(repr((key, sys.version, __file__, _installed[0])))}")


def _prune(folder: str) -> None:
    if len(names := os.listdir(folder)) > MAX_ENTRIES:
        paths = sorted((os.path.join(folder, name) for name in names), key=lambda path: stamp(path) or ())
        for path in paths[: MAX_ENTRIES // 2]:
            remove_file(path)


def to_plain(value: Any) -> Any:
    """`value` with its records turned into what `marshal` can store."""
    if isinstance(value, Record):
        kind = type(value)
        return {...: (kind.__module__, kind.__name__), **to_plain(vars(value))}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return type(value)(map(to_plain, value)) if isinstance(value, tuple | list) else value


def from_plain(value: Any) -> Any:
    """The reverse of `to_plain`. Only for what tinny itself wrote: never for bytes from a box."""
    kind = type(value)
    if kind is dict:
        fields = {key: from_plain(item) for key, item in value.items()}
        if ... not in fields:
            return fields
        module, name = fields.pop(...)
        return getattr(sys.modules.get(module) or __import__(module, fromlist=[name]), name)(**fields)
    return kind(map(from_plain, value)) if kind is tuple or kind is list else value
