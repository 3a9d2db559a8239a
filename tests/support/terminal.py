"""A real terminal with a program on it, and a person who reads and types."""

import fcntl
import os
import re
import select
import struct
import termios
import time

_PROGRESS = re.compile(rb"\x1b\[0;2m *\r([^\x1b]*)\x1b\[K\x1b\[m")
_PROGRESS_BEGUN = re.compile(rb"\x1b\[0;2m *(\r[^\x1b]*)?\Z")


class Terminal:
    def __init__(self, machine, argv, *, rows=24, columns=100, **keywords):
        self.master, self.slave = os.openpty()
        self.resize(rows, columns)
        self.first_modes = self.modes()
        self.seen = ""  # all of the output, but for tinny's progress, which any step shows on a slow machine
        self.progress = []  # each state of that line; an empty one is its removal
        self._unread = ""
        streams = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave}
        self.process = machine.start(["setsid", "--ctty", *argv], **streams | keywords)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def hang_up(self):
        """Close the window."""
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text, seconds=30):
        """Read up to `text`, and return what came before it."""
        self.until(lambda: text in self._unread, seconds, repr(text))
        before, _, self._unread = self._unread.partition(text)
        return before

    def expect_progress(self, text):
        self.until(lambda: any(text in line for line in self.progress), what=f"progress with {text!r}")

    def until(self, check, seconds=30, what="it"):
        """Keep reading, so that the program never waits for its terminal."""
        deadline = time.monotonic() + seconds
        while not check():
            assert time.monotonic() < deadline, f"{what} did not appear in {self.seen!r}"
            self._read(0.1)

    def wait(self, seconds=30):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"it did not end: {self.seen!r}"
            self._read(0.02)
        while self._read(0):
            pass
        return self.process.returncode

    def _read(self, seconds):
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        data = os.read(self.master, 65536)
        while _PROGRESS_BEGUN.search(data) and select.select([self.master], [], [], 1)[0]:
            data += os.read(self.master, 65536)
        self.progress += [line.decode() for line in _PROGRESS.findall(data)]
        text = _PROGRESS.sub(b"", data).decode(errors="replace")
        self.seen += text
        self._unread += text
        return True
