"""Who runs tinny, and who that is inside a box."""

import os
import pwd

from tinny.base.paths import home, is_within
from tinny.base.record import Record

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
