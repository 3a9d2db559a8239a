"""The Node that `tinny doctor --fix` installs for agents, where the host's is missing or too old."""

import os

from tinny.base.paths import state_path

NODE_VERSION = (22, 19)  # the oldest that Pi runs on


def own_node_prefix() -> str:
    return state_path("node")


def own_node() -> str | None:
    # The mark is written last, so an install that was cut short does not count.
    prefix = own_node_prefix()
    return f"{prefix}/bin/node" if os.path.exists(f"{prefix}/.complete") else None
