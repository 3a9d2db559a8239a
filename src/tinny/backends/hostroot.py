"""The root file system of the `host` container profile."""

import os

from tinny.plan.spec import BoxSpec, Link, Mount

_TOP = ("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")


class HostRoot:
    def __init__(self, spec: BoxSpec) -> None:
        self.links = [Link(path, os.readlink(path)) for path in _TOP if os.path.islink(path)]
        folders = ["/usr", "/etc/alternatives", *(path for path in _TOP if not os.path.islink(path))]
        self.mounts = [Mount(path, path) for path in folders if os.path.isdir(path)]

    def release(self) -> None:
        """The box has ended."""
