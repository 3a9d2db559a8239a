"""Start a module's `main` as a process that outlives its caller. Both halves are here."""

from __future__ import annotations

import fcntl
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_SETSID = "import posix, sys; posix.setsid(); posix.execv(sys.argv[1], sys.argv[1:])"


def spawn_in_own_session(argv: list[str], environ: Mapping[str, str], actions: Sequence[tuple[object, ...]]) -> int:
    """Out of reach of the terminal and its signals. `actions` are those of `posix_spawn`."""
    try:
        return os.posix_spawn(argv[0], argv, environ, file_actions=actions, setsid=True, setsigmask=())
    except NotImplementedError:  # the Pythons of conda and uv are built for systems that cannot
        argv = [sys.executable, "-ISc", _SETSID, *argv]
        return os.posix_spawn(argv[0], argv, environ, file_actions=actions, setsigmask=())


def handing_over(handed: Mapping[int, int]) -> tuple[list[int], list[tuple[object, ...]]]:
    """Copies to close after the spawn, and its actions. `handed` maps the child's descriptors to ours.

    Its standard input and output are /dev/null.
    """
    # Out of the way first: dup2 could overwrite another, and onto the same number would leave it closed on exec.
    high = {number: fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 10) for number, descriptor in handed.items()}
    actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, copy, number) for number, copy in high.items()]
    actions += [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1)]
    return list(high.values()), actions


def spawn_detached(
    module: str, name: str, handed: Mapping[int, int], environ: Mapping[str, str], log: str, *, append: bool
) -> None:
    """`main` has `name` as its argument and `log` as its stderr, and must begin with `detach`.

    `handed` maps its descriptors, from 3 up, to ours, which stay open.
    """
    copies, actions = handing_over(handed)
    earlier = os.O_APPEND if append else os.O_TRUNC
    actions += [(os.POSIX_SPAWN_OPEN, 2, log, os.O_WRONLY | os.O_CREAT | earlier, 0o600)]
    # -P, or the current folder, which a box can write, would be searched for modules.
    command = [sys.executable, "-Pc", f"from {module} import main; main()", name]
    try:
        pid = spawn_in_own_session(command, environ, actions)
    finally:
        for descriptor in copies:
            os.close(descriptor)
    try:
        os.waitpid(pid, 0)
    except ChildProcessError:
        pass  # the program around us reaps its children itself


def detach(handed: int) -> None:
    """Keep nothing of the caller's but that many descriptors from 3 up, which no child will inherit."""
    if os.fork():
        os._exit(0)  # so that whoever started us has no child to wait for
    os.chdir("/")
    os.closerange(3 + handed, 1 << 16)
    for descriptor in range(3, 3 + handed):
        os.set_inheritable(descriptor, False)
