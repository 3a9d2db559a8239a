"""Show the time that a step has taken, where nothing else can be said of its progress."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tinny.base.text import printable, say


@contextmanager
def elapsed_time(doing: str, *, usually_brief: bool = False) -> Iterator[None]:
    """One line that is redrawn on a terminal, and elsewhere a line now and then."""
    began, done, drawn = time.monotonic(), threading.Event(), os.isatty(2)
    shown = False

    def show() -> None:
        nonlocal shown
        shown, line = True, f"{doing}: {time.monotonic() - began:.0f}s"
        if drawn:
            print(f"\rtinny: {printable(line)}\x1b[K", end="", file=sys.stderr, flush=True)
        else:
            say(line)

    def tick() -> None:
        done.wait(10 if usually_brief else 0)
        while not done.wait(1 if drawn else 30):
            show()

    if not usually_brief:
        show()
    (ticker := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
        if drawn and shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
