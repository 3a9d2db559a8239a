"""Run a program in a process group of its own, so that nothing it does can hold the agent up for good."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence

from tinny.pie.tools.protocol import ToolError

# Once the program has exited, what it left in the background is heard until it pauses, and no longer than this.
PAUSE_SECONDS, LINGER_SECONDS = 0.1, 2


async def run_process(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str] | None,
    on_output: Callable[[bytes], bool | None],
    seconds: float | None,
) -> int:
    """The exit status. The group is killed on `TimeoutError`, on cancellation, and when `on_output` returns True."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()
    try:
        # Not asyncio's subprocesses: they cost more to start, and wait for whoever else holds the pipe.
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=writing, stderr=writing, start_new_session=True
        )
    except (OSError, ValueError) as error:
        os.close(reading)
        raise ToolError(f"Cannot start {argv[0]}: {error}") from None
    finally:
        os.close(writing)
    exited, closed = asyncio.Event(), asyncio.Event()
    heard = True

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)

    def read() -> None:
        nonlocal heard
        heard, data = True, os.read(reading, 1 << 16)
        if data and not on_output(data):
            return
        if data:
            kill()
        loop.remove_reader(reading)
        closed.set()

    def wait() -> None:
        child.wait()
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(exited.set)

    try:
        loop.add_reader(reading, read)
        threading.Thread(target=wait, daemon=True).start()
        async with asyncio.timeout(seconds):
            await exited.wait()
        deadline = loop.time() + LINGER_SECONDS
        while heard and not closed.is_set() and loop.time() < deadline:
            heard = False
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PAUSE_SECONDS):
                    await closed.wait()
    except BaseException:
        kill()
        raise
    finally:
        loop.remove_reader(reading)
        os.close(reading)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
