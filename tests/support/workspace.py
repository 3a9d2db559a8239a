"""A named workspace of the scratch user, and its shared box."""

import contextlib
import os
import socket
import struct

from support.config import answer
from support.machine import eventually
from support.shell import Shell


class Workspace:
    """Leaving `with` stops its box, whose keeper would outlive the test."""

    def __init__(self, machine, name="work", *, define=True):
        self.machine, self.name = machine, name
        if define:
            self.define()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.machine.tinny("stop", "--force", self.name, status=None, cwd=self.machine.folder)

    def define(self, *projects, **fields):
        projects = list(map(str, projects or [self.machine.project]))
        answer(self.machine, "apply", self.name, send={"projects": projects, "stopAfterLastSession": "5m", **fields})

    def run(self, script, *options, **keywords):
        return self.machine.box(script, "-w", self.name, *options, **keywords)

    def shell(self, *options, **keywords):
        return Shell(self.machine, "-w", self.name, *options, **keywords)

    def row(self):
        return next(row for row in answer(self.machine, "list") if row["name"] == self.name)

    def wait_for(self, **wanted):
        eventually(lambda: wanted.items() <= self.row().items())

    def file(self, kind):
        return self.machine.home / f".local/state/tinny/boxes-1/{self.name}.{kind}"

    def signal_keeper(self, number):
        folder = os.open(self.file("socket").parent, os.O_RDONLY)  # the whole path is too long for an address
        with contextlib.ExitStack() as endings:
            endings.callback(os.close, folder)
            line = endings.enter_context(socket.socket(socket.AF_UNIX))
            line.connect(f"/proc/self/fd/{folder}/{self.name}.socket")
            os.kill(struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0], number)
