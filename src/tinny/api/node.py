"""Install Node from conda-forge, which has a current build for every distribution and needs no root."""

import asyncio
import importlib.util
import subprocess
import sys
from pathlib import Path

from tinny.base.files import make_folder, write_atomic
from tinny.base.locks import Lock
from tinny.base.paths import cache_path
from tinny.base.problem import Problem
from tinny.base.text import say
from tinny.host.node import NODE_VERSION, own_node_prefix

_WANTED = "nodejs=24"


def install_node() -> None:
    by_hand = f"install Node {'.'.join(map(str, NODE_VERSION))} or later yourself"
    if importlib.util.find_spec("rattler") is None:
        raise Problem("extra_missing", "tinny was installed without its `node` extra", fix=f"add it, or {by_hand}")
    prefix = own_node_prefix()
    say(f"installing Node from conda-forge into {prefix}")
    with Lock(f"{prefix}.lock"):
        # In a process of its own, since the library's threads must not outlive the job.
        if subprocess.run([sys.executable, "-Im", __name__, make_folder(prefix)], stdout=sys.stderr).returncode:
            raise Problem("install_failed", "Node could not be installed", fix=f"check the network, or {by_hand}")
        write_atomic(f"{prefix}/.complete", _WANTED)


async def _install(prefix: str) -> None:
    import rattler

    cache = Path(make_folder(cache_path("conda")))
    gateway, platform = rattler.Gateway(cache_dir=cache / "index"), rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [_WANTED], gateway=gateway, virtual_packages=platform)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1]))
    except Exception as error:  # the library's errors have no common base
        sys.exit(str(error))
