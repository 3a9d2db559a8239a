"""The Node process, and calls to and from it as JSON lines.

    {"id": 1, "call": "name", "args": [...]}      a call
    {"re": 1, "value": ...} {"re": 1, "error": "..."}
    {"about": 1, "value": ...}                    progress of a call
    {"cancel": 1}

Node writes everything to one socket, so its order is kept, and blocks on that socket for the answer to a call with
id 0. All else reaches it on a second one.
"""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import itertools
import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable
from typing import Any

from tinny.base.problem import Problem
from tinny.pie.messages import Json

MAX_LINE_BYTES = 256 << 20
_MAIN = os.path.join(os.path.dirname(__file__), "node", "main.mjs")
_BLOCKING = 0
_EXIT_SECONDS = 2
# Its input closes when pie ends, however that happens. A Node that is stuck in a loop would not notice.
_GUARD = ["/bin/sh", "-c", "read _; sleep 1; kill -9 0"]
_RELOAD = "correct or remove the extension that caused it, then reload or restart pie"
_WAIT_LONGER = f"raise the setting bridgeTimeoutMs, or {_RELOAD}"


class ExtensionError(Exception):
    """What an extension's code threw."""


class Channel:
    """`serve(name, args)` answers Node's calls, at once or with an awaitable. `on_lost` is told if Node goes."""

    def __init__(self, serve: Callable[[str, list[Any]], Any], on_lost: Callable[[Problem], None]) -> None:
        self._serve, self._on_lost = serve, on_lost
        self.patience: float | None = None  # the seconds that an answer may take
        self.lost: Problem | None = None
        self._ids = itertools.count(1)
        self._waiting: dict[int, tuple[asyncio.Future[Any], Callable[[Any], None] | None]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._last_served = 0.0

    async def open(self, node: str, package: str, env: Json, on_output: Callable[[str], None] | None) -> None:
        """What extensions print goes to `on_output`, or else to stderr."""
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        numbers, output = [each.fileno() for each in theirs[:2]], theirs[2].fileno() if on_output else 2
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0)
        argv, group = [node, _MAIN, package, *map(str, numbers)], self._guard.pid
        self._node = await asyncio.create_subprocess_exec(
            *argv,
            stdin=quiet,
            stdout=output,
            stderr=output,
            pass_fds=numbers,
            process_group=group,
            env=os.environ | env,
        )
        for each in theirs:
            each.close()
        streams = [await asyncio.open_connection(sock=each, limit=MAX_LINE_BYTES) for each in ours]
        (heard, self._blocking), (_, self._plain), (printed, self._printed) = streams
        work = (self._listen(heard), self._watch(), *([_relay(printed, on_output)] if on_output else []))
        self._tasks = [asyncio.create_task(each) for each in work]

    async def close(self) -> None:
        """Node may end what its tools started. Then its whole process group goes."""
        self.lost = self.lost or Problem("bridge_closed", "the Node bridge was closed", fix="restart pie")
        self._plain.close()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._node.wait(), _EXIT_SECONDS)
        finally:
            self._end(self.lost)
            for task in (*self._tasks, *self._serving.values()):
                if task is not asyncio.current_task():
                    task.cancel()
            self._blocking.close()
            self._printed.close()
        await self._node.wait()

    async def call(
        self, name: str, *args: Any, bounded: bool = True, progress: Callable[[Any], None] | None = None
    ) -> Any:
        """One that is not `bounded` may last as long as Node shows life. Waiting for pie or its user never counts."""
        if self.lost:
            raise self.lost.with_traceback(None)
        loop, number = asyncio.get_running_loop(), next(self._ids)
        answer = loop.create_future()
        self._send(self._plain, {"id": number, "call": name, "args": args})
        self._waiting[number] = answer, progress
        try:
            while not (await asyncio.wait([answer], timeout=self._half))[0]:
                began = loop.time()
                if name != "ping":
                    await self._require_life(answer)
                if bounded and not answer.done() and not self._serving and self._last_served < began:
                    raise Problem("extension_hangs", "no answer came in time", fix=_WAIT_LONGER)
            return answer.result()
        finally:
            del self._waiting[number]
            if not answer.done():
                self._send(self._plain, {"cancel": number})

    @property
    def _half(self) -> float | None:
        return self.patience and self.patience / 2

    async def _require_life(self, answer: asyncio.Future[Any]) -> None:
        """Wait out the other half of the patience, and give up on a Node that has answered nothing in it."""
        ping = asyncio.ensure_future(self.call("ping", bounded=False))
        try:
            if not (await asyncio.wait([answer], timeout=self._half))[0] and not ping.done():
                self._lose(
                    Problem("bridge_hangs", "the Node bridge stopped answering, and was ended", fix=_WAIT_LONGER)
                )
        finally:
            if not ping.cancel():
                ping.exception()

    def _send(self, writer: asyncio.StreamWriter, message: Json) -> None:
        if not self.lost:
            writer.write(json.dumps(message, separators=(",", ":"), allow_nan=False).encode() + b"\n")

    async def _listen(self, heard: asyncio.StreamReader) -> None:
        try:
            while (line := await heard.readline()).endswith(b"\n"):
                self._take(json.loads(line))
        except ConnectionError:
            pass  # `_watch` says why
        except (ValueError, RecursionError):
            message = f"the Node bridge sent something that is not JSON of at most {MAX_LINE_BYTES >> 20} MiB"
            self._lose(Problem("bridge_garbled", message, fix=_RELOAD))

    def _take(self, message: Json) -> None:
        if "call" in message:
            self._begin(message["id"], message["call"], message["args"])
        elif "cancel" in message:
            if task := self._serving.pop(message["cancel"], None):
                task.cancel()
        elif waiting := self._waiting.get(message.get("re") or message["about"]):
            answer, progress = waiting
            if answer.done():
                return
            if "error" in message:
                answer.set_exception(ExtensionError(message["error"]))
            elif "re" in message:
                answer.set_result(message.get("value"))
            elif progress:
                progress(message["value"])

    def _begin(self, number: int, name: str, args: list[Any]) -> None:
        writer = self._blocking if number == _BLOCKING else self._plain
        try:
            value = self._serve(name, args)
            if number and inspect.isawaitable(value):
                self._serving[number] = asyncio.create_task(self._finish(number, value))
            else:
                self._send(writer, {"re": number, "value": value})
        except Exception as error:
            self._send(writer, {"re": number, "error": str(error)})

    async def _finish(self, number: int, value: Any) -> None:
        try:
            self._send(self._plain, {"re": number, "value": await value})
        except Exception as error:
            self._send(self._plain, {"re": number, "error": str(error)})
        finally:
            self._serving.pop(number, None)
            self._last_served = asyncio.get_running_loop().time()

    async def _watch(self) -> None:
        status = await self._node.wait()
        how = f"with status {status}" if status >= 0 else f"by signal {-status}"
        self._lose(Problem("bridge_died", f"the Node bridge was ended {how}", fix=_RELOAD))

    def _lose(self, problem: Problem) -> None:
        if not self.lost:
            self.lost = problem
            self._on_lost(problem)
            self._end(problem)
            for task in self._serving.values():
                task.cancel()

    def _end(self, problem: Problem) -> None:
        if self._guard.returncode is None:  # until it is waited for, the group's number cannot be reused
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        for answer, _ in self._waiting.values():
            if not answer.done():
                answer.set_exception(problem)


async def _relay(printed: asyncio.StreamReader, on_output: Callable[[str], None]) -> None:
    while data := await printed.read(1 << 16):
        on_output(data.decode(errors="replace"))
