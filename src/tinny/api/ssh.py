"""The `tinny-NAME` aliases by which ssh reaches workspaces."""

from __future__ import annotations

import os
import sys

from tinny.base.files import list_folder, read_bytes, remove_tree, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path, config_path, state_path
from tinny.config.ssh_config import alias_of, host_block, with_blocks
from tinny.config.workspace import WORKSPACES
from tinny.host.ssh_keys import CLIENT, KNOWN, has_keys, key_file, make_keys
from tinny.host.user import SSH_USER


def aliases_file() -> str:
    """For `ssh -F`, and for the user's own settings to include."""
    return config_path("ssh", "config")


def ensure_alias(name: str) -> str:
    """The alias of this workspace, which is made if need be, whatever its `sshd` says. Its box need not restart."""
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


def _lock() -> Lock:
    return Lock(state_path("locks", "ssh"))


def _write() -> None:
    names = {*WORKSPACES.files()} & {*list_folder(state_path("workspaces-1"))}
    path = os.path.realpath(aliases_file())
    present = read_bytes(path) or b""
    wanted = with_blocks(present, {name: _block(name) for name in names if has_keys(name)})
    if not wanted and not os.path.islink(aliases_file()):
        remove_tree(path)
    elif wanted != present:
        write_atomic(path, wanted)


def _block(name: str) -> str:
    """An editor's ssh may have other variables than a terminal's, so the folders are spelled out."""
    folders = (os.path.dirname(folder) for folder in (config_path(), state_path(), cache_path()))
    # -P, or the current folder, which a box can write, would be searched for modules.
    proxy = [sys.executable, "-Pc", "from tinny.cli.ssh_proxy import main; main()", name, *folders]
    return host_block(name, SSH_USER, proxy, key_file(name, CLIENT), key_file(name, KNOWN))
