"""A container's stage: a folder in tinny's cache with the guest, and all else that tinny makes for that one box.

It lies in the user's home, which an engine in a VM can mount; the installed package may not.
"""

from __future__ import annotations

import os
import sys

from tinny.backends.container_layout import OWN, PART_OF_A_MOUNT, lay_out
from tinny.backends.pie_copy import PieCopy
from tinny.backends.seccomp import ARCHITECTURES, seccomp_filter
from tinny.base.cache import cached
from tinny.base.files import list_folder, remove_file
from tinny.base.locks import Lock
from tinny.base.paths import PIE_LIBRARY, cache_path, package_path
from tinny.guest.confine import FILTERS, OWNERS_FILE
from tinny.plan.spec import GUEST_LIBRARY, GUEST_PYTHON, BoxSpec, Link

# Each is reached through a link with another name, so that `pkill python` spares the guest.
_PYTHONS = {f"{OWN}/system/guest": "/usr/bin/python3", f"{OWN}/local/guest": "/usr/local/bin/python3"}
NO_PYTHON = "tinny: the image has no python3"
_FIND_PYTHON = f"""#!/bin/sh
for each in {" ".join(_PYTHONS)}; do [ -x "$each" ] && exec "$each" "$@"; done
echo "{NO_PYTHON}" >&2
exit 1
"""


def stages_folder(backend: str = "") -> str:
    return os.path.realpath(cache_path("containers-1", backend))


def stage_lock(backend: str, name: str) -> Lock:
    """The keeper holds it from before its container is made until after it is gone."""
    return Lock(f"{stages_folder(backend)}/{name}.lock")


class Stage:
    def __init__(self, spec: BoxSpec, *, pie_in_image: str = "") -> None:
        self.name = f"tinny-{os.urandom(8).hex()}"  # the container's too
        self._backend, self._lock = spec.backend, stage_lock(spec.backend, self.name)
        self.folder = self._lock.path.removesuffix(".lock")
        self._pie = None if pie_in_image else PieCopy()
        if self._pie:
            spec = spec.replace(mounts=(*spec.mounts, self._pie.mount))
        else:
            spec = spec.replace(links=(*spec.links, Link(PIE_LIBRARY, pie_in_image)))
        layout = lay_out(spec, self.folder, _host_mounts())
        # In the box, a link of the host's would lead nowhere. The engine would follow it.
        sound = (mount for mount in layout.mounts if mount.why != PART_OF_A_MOUNT or _is_real(mount.source))
        self.layout = layout.replace(mounts=tuple(sound))

    def make(self) -> None:
        self._lock.acquire()
        if self._pie:
            self._pie.hold()
        layout = self.layout
        for path in layout.folders:
            self._make_folder(path)
        for path, content in layout.files:
            self.write(path, os.fsencode(content))
        for path, target in (*((link.path, link.target) for link in layout.links), *_PYTHONS.items()):
            self._make_folder(os.path.dirname(path))
            os.symlink(target, self.folder + path)
        for mount in layout.points:
            if os.path.isdir(mount.source):
                self._make_folder(mount.target)
            elif not os.path.lexists(self.folder + mount.target):
                self.write(mount.target, b"")
        self.write(GUEST_PYTHON, _FIND_PYTHON.encode(), 0o755)
        self._copy_guest()

    def add_confinement(self) -> None:
        """What `tinny.guest.confine` reads."""
        for_root = os.getuid() == 0
        self.write(OWNERS_FILE, b"", 0o600)
        filters = cached(
            "filters", for_root, lambda _: {each: seccomp_filter(each, for_root=for_root) for each in ARCHITECTURES}
        )
        for machine, rules in filters.items():
            self.write(f"{FILTERS}/{machine}", rules)

    def write(self, path: str, content: bytes, mode: int = 0o644) -> str:
        """`path` is the box's. Modes are exact, whatever the umask."""
        self._make_folder(os.path.dirname(path))
        with open(self.folder + path, "wb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
        return self.folder + path

    def _make_folder(self, path: str) -> None:
        if not os.path.isdir(self.folder + path):
            if path != "/":
                self._make_folder(os.path.dirname(path))
            os.mkdir(self.folder + path)
            os.chmod(self.folder + path, 0o755)

    def _copy_guest(self) -> None:
        """With the sources' times, so that an image with our version of Python takes the byte code."""
        names = [name for name in list_folder(package_path("guest")) if name.endswith(".py")]
        compiled = [f"__pycache__/{name[:-3]}.{sys.implementation.cache_tag}.pyc" for name in names]
        for name in (*names, *compiled):
            if os.path.exists(source := package_path("guest", name)):
                with open(source, "rb") as file:
                    copy = self.write(f"{GUEST_LIBRARY}/tinny/guest/{name}", file.read())
                    os.utime(copy, ns=(0, os.fstat(file.fileno()).st_mtime_ns))

    def remove(self) -> None:
        self._lock.release()
        if self._pie:
            self._pie.release()
        sweep_stages(self._backend)


def sweep_stages(backend: str) -> None:
    """Remove those that no keeper holds."""
    for name in list_folder(stages_folder(backend)):
        if name.endswith(".lock") and (lock := stage_lock(backend, name[:-5])).acquire(wait=False):
            with lock:
                _remove(lock.path[:-5])
                remove_file(lock.path)


def _is_real(path: str) -> bool:
    return os.path.exists(path) and os.path.realpath(path) == path


def _host_mounts() -> list[str]:
    """The mount points of a Linux host."""
    if not os.path.exists("/proc/self/mounts"):
        return []
    with open("/proc/self/mounts", "rb") as table:
        return [os.fsdecode(line.split(b" ")[1].decode("unicode_escape").encode("latin-1")) for line in table]


def _remove(top: str) -> None:
    """No box can write a stage, so it needs neither the care nor the time of `remove_tree`."""
    for folder, _, _ in os.walk(top, topdown=False):
        for name in os.listdir(folder):
            os.unlink(f"{folder}/{name}")
        os.rmdir(folder)
