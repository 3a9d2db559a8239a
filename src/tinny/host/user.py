"""Who runs tinny, and who that is inside a box."""

import os
import pwd

from tinny.base.paths import home, is_within
from tinny.base.problem import BAD_INPUT, Problem
from tinny.base.record import Record

SSH_USER = "tinny"  # a second name for the user of a workspace's box
_STAND_IN_ID = 1000


class User(Record):
    name: str  # these four are the box's
    uid: int
    gid: int
    home: str
    host_home: str


def look_user() -> User:
    uid, host_home = os.getuid(), home()
    try:
        name = pwd.getpwuid(uid).pw_name if uid else "tinny"
    except KeyError:
        name = "tinny"
    # The box's home has a path of its own, so that no mount point ever lies in a folder that a box can rearrange.
    box_home = "/home/tinny-box" if is_within(host_home, "/home/tinny") else "/home/tinny"
    return User(name, uid or _STAND_IN_ID, os.getgid() or _STAND_IN_ID, box_home, host_home)


def refuse_if_anothers(path: str) -> None:
    """Root writes other users' files by a capability, which no box has."""
    if os.getuid() == 0 and (problem := closed_to_root(path, os.stat(path), {os.getgid(), *os.getgroups()})):
        raise problem


def closed_to_root(path: str, facts: os.stat_result, groups: set[int]) -> Problem | None:
    if facts.st_uid == 0 or facts.st_mode & (0o020 if facts.st_gid in groups else 0o002):
        return None
    import shlex

    try:
        owner = pwd.getpwuid(facts.st_uid).pw_name
        as_owner = f"run tinny as that user (`su {shlex.quote(owner)}`), or "
    except KeyError:
        owner, as_owner = f"uid {facts.st_uid}", ""
    message = f"{path} belongs to {owner}, and a box that root starts cannot write other users' files"
    fix = f"{as_owner}make it root's with `chown -R root: {shlex.quote(path)}`"
    return Problem("not_the_owner", message, fix=fix, status=BAD_INPUT)
