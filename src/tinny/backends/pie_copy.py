"""A copy of pie's code in tinny's cache, which containers share: an engine in a VM may not see the installed one."""

from __future__ import annotations

import os
import sys

from tinny.base.cache import stamp
from tinny.base.digest import digest
from tinny.base.locks import Lock
from tinny.base.paths import PIE_LIBRARY, PIE_NEEDS, cache_path, installed_libraries, package_path
from tinny.plan.spec import Mount


class PieCopy:
    def __init__(self) -> None:
        tops = {f"tinny/{name}": package_path(name) for name in ("base", "bin", "pie")} | installed_libraries(PIE_NEEDS)
        self._files = {"tinny/__init__.py": package_path("__init__.py")}
        for name, top in tops.items():
            for folder, folders, files in os.walk(top):
                folders[:] = (each for each in folders if each != "__pycache__")
                self._files |= {f"{name}{folder.removeprefix(top)}/{file}": f"{folder}/{file}" for file in files}
        self._copies = os.path.realpath(cache_path("pie-1"))
        self.version = digest(repr(sorted((name, stamp(path)) for name, path in self._files.items())))
        self.mount = Mount(f"{self._copies}/{self.version}", PIE_LIBRARY, why="pie")
        self._use = Lock(f"{self.mount.source}.lock", shared=True)

    def hold(self) -> None:
        self._use.acquire()
        if not os.path.isdir(self.mount.source):
            with Lock(f"{self._copies}/making"):
                if not os.path.isdir(self.mount.source):
                    self._make()

    def release(self) -> None:
        self._use.release()

    def _make(self) -> None:
        import shutil

        from tinny.backends.etc_copy import prune_copies

        shutil.rmtree(new := f"{self._copies}/new", ignore_errors=True)
        prune_copies(self._copies)
        # An image with our version of Python then compiles nothing at pie's first start.
        files = dict(self._files)
        for name, source in self._files.items():
            compiled = f"__pycache__/{os.path.basename(name)[:-3]}.{sys.implementation.cache_tag}.pyc"
            if name.endswith(".py") and os.path.exists(path := f"{os.path.dirname(source)}/{compiled}"):
                files[f"{os.path.dirname(name)}/{compiled}"] = path
        for name, source in files.items():
            os.makedirs(os.path.dirname(copy := f"{new}/{name}"), exist_ok=True)
            shutil.copy2(source, copy)  # with its time, for which boxes keep bytecode
            os.chmod(copy, 0o755 if name.startswith("tinny/bin/") else 0o644)
        for folder, _, _ in os.walk(new):
            os.chmod(folder, 0o755)
        os.rename(new, self.mount.source)
