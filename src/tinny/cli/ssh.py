"""Bring a workspace's alias to the notice of the user's ssh."""

from __future__ import annotations

import os

from tinny.api.ssh import add_include, ensure_alias, include
from tinny.base.files import write_atomic
from tinny.base.paths import state_path
from tinny.base.text import has_terminal, say
from tinny.cli.output import ask
from tinny.host.ssh_settings import is_included, users_config


def offer_alias(name: str) -> bool:
    """Make sure of the alias, and tell whether a plain `ssh` knows it. The question is asked only once."""
    if is_included(alias := ensure_alias(name)):
        return True
    if os.path.exists(offered := state_path("ssh-1", "offered")):
        return False
    if has_terminal():
        agreed = ask(f"Add `{include()}` to {users_config()}, so that ssh and editors know {alias}?", default=True)
        write_atomic(offered, "")
        try:
            if agreed and (backup := add_include()):
                say(f"the file as it was is in {backup}")
            if agreed:
                return True
        except OSError as error:
            say(f"cannot change {users_config()}: {error.strerror}")
    say(f"for `ssh {alias}`, put `{include()}` at the top of {users_config()}")
    return False
