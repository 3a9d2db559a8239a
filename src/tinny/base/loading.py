"""Load tinny's own modules cheaply. A start needs some ninety, and finding each costs more than running it."""

from __future__ import annotations

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from importlib.util import MAGIC_NUMBER
    from types import ModuleType
    from typing import Any
else:  # the same two, without the rest of `importlib`
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import MAGIC_NUMBER

_HEADER_BYTES = 16
_MAX_BYTES = 1 << 16  # of the bytecode of a module that is worth it
_OBJECTS_OF_A_START = 40_000  # with room to spare


def imported(module: str, name: str) -> Any:
    """As `from MODULE import NAME`, for names that come from a table. `importlib` would slow the start."""
    return getattr(__import__(module, fromlist=[name]), name)


def put_off_collecting() -> None:
    """What is loaded stays, so there is no garbage to look for yet. After the first search, all is as usual."""
    usual = gc.get_threshold()

    def resume(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.callbacks.append(resume)
    gc.set_threshold(_OBJECTS_OF_A_START)


def load_directly() -> None:
    """Read the bytecode that Python keeps anyway. What is missing or out of date is left to Python, to write anew."""
    if not (sys.flags.optimize or sys.pycache_prefix):  # with either, the bytecode is elsewhere
        sys.meta_path.insert(0, _Importer())


class _Importer:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith("tinny.")):
            return None
        folder, stem = path[0], name.rpartition(".")[2]
        if is_layer := name.count(".") == 1:
            folder, stem = f"{folder}/{stem}", "__init__"
        source, compiled = f"{folder}/{stem}.py", f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
        try:
            facts = os.stat(source)
            with open(compiled, "rb", buffering=0) as file:
                data = file.read(_MAX_BYTES)
            stamp = int(facts.st_mtime).to_bytes(4, "little") + facts.st_size.to_bytes(4, "little")
            if data[:_HEADER_BYTES] != MAGIC_NUMBER + bytes(4) + stamp:  # as in PEP 552
                return None
            code = marshal.loads(data[_HEADER_BYTES:])
        except (OSError, EOFError, ValueError, OverflowError):
            return None
        spec = ModuleSpec(name, self, origin=source, loader_state=code)  # type: ignore[arg-type]
        spec.has_location, spec.cached = True, compiled
        spec.submodule_search_locations = [folder] if is_layer else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default will do."""

    def exec_module(self, module: ModuleType) -> None:
        exec(module.__dict__["__spec__"].loader_state, module.__dict__)
