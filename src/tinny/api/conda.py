"""`python -m tinny.api.conda PREFIX SPEC...` installs programs from conda-forge, which needs no root."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

from tinny.base.files import make_folder
from tinny.base.paths import cache_path


async def _install(prefix: str, *wanted: str) -> None:
    cache = Path(make_folder(cache_path("conda")))
    gateway, platform = rattler.Gateway(cache_dir=cache / "index"), rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], wanted, gateway=gateway, virtual_packages=platform)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # the library's errors have no common base
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # the library's threads can crash a Python that shuts down in the usual way
