"""The `tinny-NAME` aliases by which ssh reaches workspaces."""

from __future__ import annotations

import itertools
import os
import sys
from codecs import BOM_UTF8

from tinny.base.files import list_folder, read_bytes, remove_file, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path, config_path, state_path
from tinny.config.ssh_config import alias_of, host_block, include_line, with_blocks
from tinny.config.workspace import WORKSPACES
from tinny.host.ssh_keys import CLIENT, KNOWN, has_keys, key_file, make_keys
from tinny.host.ssh_settings import PROXY_MODULE, users_config
from tinny.host.user import SSH_USER


def aliases_file() -> str:
    """For `ssh -F`, and for the user's own settings to include."""
    return config_path("ssh", "config")


def ensure_alias(name: str) -> str:
    """The alias of this workspace, which is made if need be. Its box need not restart."""
    with _lock():
        if not has_keys(name):
            make_keys(name)
        _write()
    return alias_of(name)


def remove_alias(name: str) -> None:
    if os.path.exists(key_file(name)):
        with _lock():
            remove_tree(key_file(name))
            _write()


def refresh_aliases() -> None:
    """After workspaces or their keys have gone."""
    if os.path.exists(aliases_file()):
        with _lock():
            _write()


def has_only_aliases() -> bool:
    """Whether all in their folder is tinny's. One that was copied from pi-tin has more."""
    path = aliases_file()
    return list_folder(os.path.dirname(path)) in ([], ["config"]) and not with_blocks(read_bytes(path) or b"", {})


def include() -> str:
    return include_line(aliases_file(), os.path.expanduser("~"))


def add_include() -> str | None:
    """At the top of the user's settings, where it beats `Host *`. Returns the backup, if there was a file."""
    path, backup, mode = os.path.realpath(users_config()), None, 0o600
    if (present := read_bytes(path)) is not None:
        names = (f"{users_config()}.tinny{number or ''}.bak" for number in itertools.count())
        write_atomic(backup := next(name for name in names if not os.path.lexists(name)), present)
        mode = os.stat(path).st_mode & 0o755
    line_end = b"\r\n" if b"\r\n" in (present or b"") else b"\n"
    write_atomic(path, os.fsencode(include()) + 2 * line_end + (present or b"").removeprefix(BOM_UTF8), mode=mode)
    return backup


def _lock() -> Lock:
    return Lock(state_path("locks", "ssh"))


def _write() -> None:
    path = os.path.realpath(aliases_file())
    present = read_bytes(path) or b""
    wanted = with_blocks(present, {name: _block(name) for name in WORKSPACES.files() if has_keys(name)})
    if not wanted and not os.path.islink(aliases_file()):
        remove_file(path)
    elif wanted != present:
        write_atomic(path, wanted)


def _block(name: str) -> str:
    """An editor's ssh may have other variables than a terminal's, so the folders are spelled out."""
    folders = (os.path.dirname(folder) for folder in (config_path(), state_path(), cache_path()))
    # -P, or the current folder, which a box can write, would be searched for modules.
    proxy = [sys.executable, "-Pc", f"from {PROXY_MODULE} import main; main()", name, *folders]
    return host_block(name, SSH_USER, proxy, key_file(name, CLIENT), key_file(name, KNOWN))
