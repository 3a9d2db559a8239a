"""Find a box that gets a copy of its home one that no other box has a copy of.

No lock reaches between copies, and agents keep databases there.
"""

from __future__ import annotations

import os

from tinny.base.digest import digest
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.plan.spec import BoxSpec


def in_vacant_home(spec: BoxSpec) -> tuple[BoxSpec, Lock]:
    """Its own, or else the first spare one. It is the box's for as long as the lock is held."""
    folder, name = os.path.split(spec.home)
    profile, at, image = name.partition("@")
    number, home = 1, spec.home
    while not (lock := Lock(state_path("locks", f"home-{digest(home)}"))).acquire(wait=False):
        number += 1
        home = f"{folder}/{profile}+{number}{at}{image}"
    mounts = tuple(each.replace(source=home) if each.source == spec.home else each for each in spec.mounts)
    return spec.replace(home=home, mounts=mounts), lock
