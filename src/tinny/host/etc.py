"""The public part of the host's /etc."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING, Any

from tinny.base.paths import is_within, parents
from tinny.config.knowledge import knowledge
from tinny.host.tool_data import holds_credential, is_like, matching, mode_of

if TYPE_CHECKING:
    from tinny.base.cache import Watch

# By the name below /etc: a file's content, a link's target, or None for a folder.
Entries = dict[str, bytes | str | None]

MAX_FILE_BYTES = 8 << 20
_IN_EVERY_BOX = ("/usr", "/nix/store", "/gnu/store")


def public_etc(watch: Watch, bundle: str, java_store: str, etc: str = "/etc") -> Entries:
    """What is on the list and holds nothing private, with the system's CAs leading to `bundle` and `java_store`."""
    rules = knowledge("etc", watch)
    entries: Entries = {}
    for path in matching(etc, rules["copy"], watch):
        name, real = os.path.relpath(path, etc), os.path.realpath(path)
        if os.path.islink(path) and any(is_within(real, folder) for folder in _IN_EVERY_BOX):
            # The name of the time zone is read from the link itself.
            step = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
            entries[name] = step if is_within(step, "/usr") else real
        elif all(mode_of(folder) & stat.S_IXOTH for folder in parents(real) if folder not in parents(etc)):
            _read(real, name, entries, rules, watch)
    own: Entries = {name: content.encode() for name, content in rules["files"].items()}
    trust = dict.fromkeys(rules["bundles"], bundle) | dict.fromkeys(rules["java_stores"], java_store)
    return overlay(entries, own | rules["links"] | trust)


def overlay(below: Entries, above: Entries) -> Entries:
    """Both, with a real folder above each of `above`, so that nothing is ever written through a link."""
    folders = {folder[1:] for name in above for folder in parents(f"/{name}")[:-1]}
    leaves = tuple(f"{name}/" for name, entry in above.items() if entry is not None)
    kept = {name: entry for name, entry in below.items() if not name.startswith(leaves)}
    return kept | above | dict.fromkeys(folders)


def _read(path: str, name: str, entries: Entries, rules: dict[str, Any], watch: Watch) -> None:
    mode, last = mode_of(path), os.path.basename(name)
    needed = is_like(last, rules["always"])
    if is_like(last, rules["never"]) and not needed:
        return
    try:
        if stat.S_ISLNK(mode):
            entries[name] = os.readlink(path)
        elif stat.S_ISDIR(mode) and mode_of(watch(path)) & 0o005 == 0o005:
            entries[name] = None
            for child in sorted(os.listdir(path)):
                _read(f"{path}/{child}", f"{name}/{child}", entries, rules, watch)
        elif stat.S_ISREG(mode) and mode_of(watch(path)) & stat.S_IROTH:
            with open(path, "rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) <= MAX_FILE_BYTES and (needed or not holds_credential(content, in_comments=False)):
                entries[name] = content
    except OSError:
        pass  # removed meanwhile, or denied by a security module
