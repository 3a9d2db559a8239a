"""An unpacked image as bubblewrap's root.

The image is shared and read-only, so no mount point is made in it. A folder that needs one is made anew in the box,
and gets the image's entries one by one.
"""

from __future__ import annotations

import os
import stat

from tinny.backends.hostroot import HostRoot
from tinny.backends.imageroot_store import hold, inside
from tinny.base.paths import parents
from tinny.plan.spec import BoxSpec, Link, Mount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tinny.plan.image import Image

_THE_BOXES_OWN = ("/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp")


class ImageRoot(HostRoot):
    def __init__(self, spec: BoxSpec, image: Image) -> None:
        self._image = hold(image)
        root = self._image.root
        try:
            super().__init__(spec, root)
        except BaseException:
            self._image.use.release()
            raise
        self.env, self.python = self._image.env, self._image.python
        self._etc = self.mounts.pop(0).source
        folders = {mount.target for mount in spec.mounts if os.path.isdir(mount.source)} | {"/var/tmp"}
        wanted = {*_THE_BOXES_OWN, *(mount.target for mount in spec.mounts), *(link.path for link in spec.links)}
        self._taken = {path for path in wanted if wanted.isdisjoint(parents(path))}
        cramped = (path for path in self._taken if path not in folders or not self._has_folder(path))
        self._anew = {folder for path in cramped for folder in parents(path)}
        self._show("", root)

    def _has_folder(self, path: str) -> bool:
        place = self._image.root + path
        return not path.startswith("/etc/") and inside(self._image.root, path) == place and os.path.isdir(place)

    def _show(self, folder: str, source: str) -> None:
        for name in sorted({*os.listdir(source), *(() if folder else ("etc",))}):
            path = f"{folder}/{name}"
            place = self._etc if path == "/etc" else f"{source}/{name}"
            if path in self._taken:
                continue
            mode = os.lstat(place).st_mode
            if path in self._anew:
                real = inside(self._image.root, path) if stat.S_ISLNK(mode) else place
                if real and os.path.isdir(real):
                    self._show(path, real)
            elif stat.S_ISLNK(mode):
                self.links.append(Link(path, os.readlink(place)))
            else:
                self.mounts.append(Mount(place, path))

    def release(self) -> None:
        super().release()
        self._image.use.release()
