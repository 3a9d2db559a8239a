"""Stdin, JSON lines on stdout, and the signals that end a run."""

from __future__ import annotations

import asyncio
import json
import os
import signal
from collections.abc import Callable
from typing import Any

_BATCH = 64 * 1024
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Output:
    """Stdout. Writes block, so a slow reader holds the agent back and nothing piles up."""

    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed
        self._pending: list[str] = []
        self._size = 0
        self._usage, self._opening = None, ""
        self._fd, self.is_terminal = os.dup(1), os.isatty(1)
        os.dup2(2, 1)  # whatever else prints cannot break the protocol

    def send(self, record: object) -> None:
        try:
            line = _encode(record)
        except RecursionError:  # the tree of a long session
            line = _encode_deep(record)
        self.write(line + "\n")

    def send_event(self, event: Any) -> None:
        """As `send`, but quicker for deltas, which are nearly all events and mostly repeat the last one's usage."""
        update = event.get("assistantMessageEvent", ())
        if "delta" not in update:
            return self.send(event)
        if event["usage"] is not self._usage:
            self._usage = event["usage"]
            self._opening = f'{{"type":"message_update","usage":{_encode(self._usage)},"assistantMessageEvent":'
        place = f'"type":"{update["type"]}","contentIndex":{update["contentIndex"]}'
        return self.write(f'{self._opening}{{{place},"delta":{_encode(update["delta"])}}}}}\n')

    def write(self, text: str) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self.flush)
        self._pending.append(text)
        self._size += len(text)
        if self._size > _BATCH:
            self.flush()

    def flush(self) -> None:
        data = memoryview("".join(self._pending).encode(errors="replace"))
        self._pending, self._size = [], 0
        while data:
            try:
                data = data[os.write(self._fd, data) :]
            except BlockingIOError:
                import select

                select.select([], [self._fd], [], 0.1)
            except ConnectionError:
                self.discard()
                self._on_closed()

    def discard(self) -> None:
        """Send the rest nowhere. Called from a signal's handler, it also frees a write that is stuck."""
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self._fd, inheritable=False)


def _encode_deep(record: object) -> str:
    parts: list[str] = []
    todo: list[object] = [record]  # values, and finished text in tuples
    while todo:
        value = todo.pop()
        if isinstance(value, dict | list) and value:
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            heads = [f"{_encode(name)}:" for name in value] if isinstance(value, dict) else [""] * len(value)
            items = list(value.values()) if isinstance(value, dict) else value
            todo.append((closing,))
            for index in reversed(range(len(items))):
                todo += [items[index], (("," if index else opening) + heads[index],)]
        else:
            parts.append(value[0] if isinstance(value, tuple) else _encode(value))
    return "".join(parts)


class Ending:
    """Stdout, and the exit status once a signal or a reader that left has ended the run."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.status: asyncio.Future[int] = self._loop.create_future()
        self.output = Output(lambda: self.end(128 + signal.SIGPIPE))
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                # The loop hears of it whichever thread it lands on, but not while it is stuck in a write.
                self._loop.add_signal_handler(number, self.end, 128 + number)
                signal.signal(number, lambda *_: self.output.discard())

    def end(self, status: int) -> None:
        if not self.status.done():
            self.status.set_result(status)


def read_stdin(receive: Callable[[bytes], None]) -> None:
    """Hand each piece of stdin to the loop, then b"". A thread reads any kind of file, even while a write blocks."""
    import contextlib
    import select
    import threading

    loop = asyncio.get_running_loop()

    def pump() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            with contextlib.suppress(OSError):
                while select.select([0], [], []) and (data := os.read(0, _BATCH)):
                    loop.call_soon_threadsafe(receive, data)
            loop.call_soon_threadsafe(receive, b"")

    threading.Thread(target=pump, daemon=True).start()
