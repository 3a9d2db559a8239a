"""Do heavy work about registries in a process of its own, away from whatever a box could write."""

import importlib
import json
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from tinny.base.paths import package_path
from tinny.host.node import own_node_prefix
from tinny.host.writable import beyond_boxes

MAX_SECONDS = 40
_DONE = b"done\n"
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# Where tinny and version managers keep their things.
_PLACES = (
    "ASDF_DATA_DIR ASDF_DIR CARGO_HOME HOME JAVA_HOME MISE_DATA_DIR PYENV_ROOT RBENV_ROOT RUSTUP_HOME VOLTA_HOME "
    "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME"
).split()


class WorkerFailed(Exception):
    """What it said so far is true, but not all that there is."""


def neutral_environ(environ: Mapping[str, str]) -> dict[str, str]:
    """Enough for a package manager to start, and nothing that leads to a project."""
    folders = dict.fromkeys((*environ.get("PATH", "").split(":"), *_SYSTEM_PATH, f"{own_node_prefix()}/bin"))
    places = {name: environ[name] for name in _PLACES if beyond_boxes(environ.get(name, ""))}
    return {**places, "PATH": ":".join(filter(beyond_boxes, folders)), "LC_ALL": "C.UTF-8"}


def answers(module: str, environ: Mapping[str, str], *arguments: str) -> Iterator[Any]:
    """The JSON lines that `main()` of a module of `tinny.host` prints, as they come."""
    library = os.path.dirname(package_path())
    code = f"import sys;sys.path.append({library!r});from {__name__} import work;work({module!r})"
    argv, pipe = [sys.executable, "-I", "-c", code, *arguments], subprocess.PIPE
    try:
        worker = subprocess.Popen(
            argv, cwd="/", env=environ, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
        )
    except OSError as error:
        raise WorkerFailed(module) from error
    with worker:
        for line in worker.stdout or ():
            if line == _DONE:
                return
            if line.endswith(b"\n"):
                yield json.loads(line)
    raise WorkerFailed(module)


def work(module: str) -> None:
    """The worker's side. It ends with all that it started: when done, when late, or when its caller is gone."""

    def end(seconds: float) -> None:
        select.select([0], [], [], seconds)
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=end, args=(MAX_SECONDS,), daemon=True).start()
    try:
        importlib.import_module(f"tinny.host.{module}").main()
        sys.stdout.flush()
        os.write(1, _DONE)
    finally:
        end(0)
