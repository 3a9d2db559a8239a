"""Which paths of the host no box may be given. The list is `config/data/sensitive.txt`."""

from __future__ import annotations

import os

from tinny.base.paths import cache_path, config_path, home, is_named_like, is_within, package_path, state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_HOME_PARENTS = ("/home", "/Users", "/var/home")
_SYSTEM_TREES = "/bin /boot /etc /lib /lib32 /lib64 /libx32 /nix /sbin /snap /usr /System".split()
_SOURCE_TREES = ("/usr/src/", "/usr/local/src/")
_SHARED_FOLDERS = frozenset(
    "/media /mnt /opt /srv /tmp /var /var/cache /var/lib /var/log /var/spool /var/tmp "
    "/Applications /Library /Volumes /private /private/tmp /private/var /private/var/tmp".split()
)
_rules: list[tuple[str, str]] = []
_names: list[str] = []


def why_sensitive(path: str) -> str | None:
    """Why the real path `path` must stay out of a box, as words to follow it: "is a credential store".

    That is so if it is, lies in or holds something on the list. Folders are not searched.
    """
    if path == "/":
        return "is the root of the file system"
    own_home = home()
    homes = {own_home, *_homes_around(path)}
    if path in homes:
        return "is a home directory"
    if path in _HOME_PARENTS or is_within(own_home, path):
        return "holds a home directory"
    for kind, folder in (("configuration", config_path()), ("state", state_path()), ("cache", cache_path())):
        for place in {folder, os.path.realpath(folder)}:
            if reason := _relation(path, place, f"tinny's own {kind}"):
                return reason
    return next(filter(None, _listed(path, homes)), None)


def has_private_name(name: str, *, is_folder: bool) -> bool:
    """Whether the list has this name wherever it lies."""
    if not _names:
        _names.extend(rule for rule, _ in _read_rules() if rule[0] not in "=~/")
    if is_folder:
        return f"{name}/" in _names
    return any(is_named_like(name, rule) for rule in _names) and f"!{name}" not in _names


def may_be_sensitive(name: str) -> bool:
    """Whether an entry of a harmless folder is worth asking `why_sensitive` about, which is slow."""
    return name.startswith(".") or has_private_name(name, is_folder=False)


def is_system_folder(path: str) -> bool:
    """Whether the real path `path` is the system's, or a folder that every program shares. No box writes those."""
    if path in _SHARED_FOLDERS or is_within(path, "/private/etc"):
        return True
    return not path.startswith(_SOURCE_TREES) and "/" + path.split("/")[1] in _SYSTEM_TREES


def _homes_around(path: str) -> list[str]:
    """HOME may have been changed, and root can read everybody's."""
    parents = [parent for parent in _HOME_PARENTS if path.startswith(f"{parent}/")]
    found = [f"{parent}/{path[len(parent) + 1 :].partition('/')[0]}" for parent in parents]
    return [*found, "/root"] if is_within(path, "/root") else found


def _listed(path: str, homes: set[str]) -> Iterator[str | None]:
    rules, parts = _read_rules(), path.split("/")
    exceptions = [rule[1:] for rule, _ in rules if rule[0] == "!"]
    by_place = not any(is_within(path, exception) for exception in exceptions)
    by_name = parts[-1] not in exceptions and not os.path.isdir(path)  # a virtual environment may be called .env
    for rule, what in rules:
        if rule[0] in "=~/":
            pattern = rule.removeprefix("=")
            for place in [folder + pattern[1:] for folder in homes] if pattern[0] == "~" else [pattern]:
                if by_place and is_within(path, place):
                    yield _relation(path, place, what) if rule[0] != "=" or path == place else None
                elif by_place and os.access(place, os.F_OK):
                    real = os.path.realpath(place) if pattern[0] == "~" else place  # dotfiles are often links
                    if rule[0] != "=" or is_within(real, path):
                        yield _relation(path, place, what) or _relation(path, real, what)
        elif rule[-1] == "/":
            if rule[:-1] in parts:
                yield _relation(path, "/".join(parts[: parts.index(rule[:-1]) + 1]), what)
        elif by_name and is_named_like(parts[-1], rule):
            yield f"is {what}"


def _relation(path: str, place: str, what: str) -> str | None:
    if path == place:
        return f"is {what}"
    if is_within(path, place):
        return f"lies in {what} ({place})"
    return f"holds {what} ({place})" if is_within(place, path) else None


def _read_rules() -> list[tuple[str, str]]:
    if not _rules:
        with open(package_path("config", "data", "sensitive.txt"), "rb") as file:
            sections = [section.partition("]\n") for section in file.read().decode().split("\n[")[1:]]
        _rules[:] = [(rule, what) for what, _, lines in sections for rule in lines.split("\n") if rule]
    return _rules
