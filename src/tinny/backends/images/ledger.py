"""The images that tinny has built, and who last used which. A warm start reads this and asks no engine.

built/KEY/ENGINE.TIME   empty: that engine has an image of this recipe, by the name that `Built` gives
users/USER              the recipe that a workspace, or a project with one profile, last started on
"""

from __future__ import annotations

import marshal
import os
import time

from tinny.base.digest import digest
from tinny.base.files import list_folder, read_bytes, remove_file, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import state_path
from tinny.base.record import Record
from tinny.plan.image import Image

FOLDER = "images-1"


class Built(Record):
    key: str
    engine: str
    stamp: str  # each build has its own name, so tinny never moves or removes a name that another has given

    @property
    def name(self) -> str:
        return f"localhost/tinny:{self.key}-{self.stamp}"

    @property
    def file(self) -> str:
        return f"{recipe_folder(self.key)}/{self.engine}.{self.stamp}"


class User(Record):
    """A workspace, or else a project with a container profile."""

    workspace: str | None
    project: str = ""
    profile: str = ""

    @property
    def file(self) -> str:
        return state_path(FOLDER, "users", digest(ascii(self)))


def recipe_folder(key: str) -> str:
    return state_path(FOLDER, "built", key)


def no_removal(*, shared: bool = True) -> Lock:
    """Shared from before a build until its user is noted. Whoever removes images has it alone."""
    return Lock(state_path("locks", "images"), shared=shared)


def new_build(engine: str, key: str) -> Built:
    stamps = (int(built.stamp, 16) + 1 for built in builds_of(key))  # the clock may have been set back
    return Built(key, engine, f"{max((time.time_ns(), *stamps)):016x}")


def builds_of(key: str) -> list[Built]:
    """For each engine, oldest first."""
    files = (name for name in list_folder(recipe_folder(key)) if name.count(".") == 1)
    return [Built(key, *name.split(".")) for name in files]


def all_builds() -> list[Built]:
    return [built for key in list_folder(state_path(FOLDER, "built")) for built in builds_of(key)]


def latest(engine: str, key: str) -> Built | None:
    return next((built for built in reversed(builds_of(key)) if built.engine == engine), None)


def forget(built: Built) -> None:
    remove_file(built.file)
    try:
        os.rmdir(recipe_folder(built.key))
    except OSError:
        pass  # there are others


def note_use(user: User, image: Image) -> None:
    if last_used(user) != image:
        write_atomic(user.file, marshal.dumps((user.as_dict(), image.as_dict())))


def last_used(user: User) -> Image | None:
    found = _read(user.file)
    return found[1] if found else None


def all_users() -> dict[User, Image]:
    folder = state_path(FOLDER, "users")
    return dict(filter(None, (_read(f"{folder}/{name}") for name in list_folder(folder))))


def _read(path: str) -> tuple[User, Image] | None:
    try:
        user, image = marshal.loads(read_bytes(path, 16 << 20) or b"")
        return User(**user), Image(**image)
    except (EOFError, ValueError, TypeError):
        return None
