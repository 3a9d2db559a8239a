"""The real carrier as a local process, with a folder in place of its pod's volume."""

import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tinny.backends.kubernetes.carrying import Carrying
from tinny.plan.options import USERS_OPTION
from tinny.plan.spec import Mount


class Pod:
    def __init__(self, folder):
        self.folder, self.top = folder, folder / "volume"
        self.home, self.draft, self.data = (folder / name for name in ("home", "state/draft", "data"))
        for each in (self.top, self.home, self.draft, self.data):
            each.mkdir(parents=True)
        self.spec = SimpleNamespace(home=str(self.home), projects=[SimpleNamespace(root="/app")])
        self.mounts = [Mount(str(self.home), "/home/tinny", True), Mount(str(self.draft), "/app", True)]
        self.carrying = self.carrier = None

    def mount(self, source, target, *, writable=False):
        self.mounts.append(Mount(str(source), target, writable, USERS_OPTION, checked=True))

    def connect(self):
        """Returns the carrier's end."""
        ours, theirs = socket.socketpair()
        self.carrying = Carrying(self.mounts, self.spec, ours.detach())
        return theirs

    def start(self):
        with self.connect() as theirs:
            command = [sys.executable, "-c", "from tinny.guest.carrier import main; main()", self.top]
            self.carrier = subprocess.Popen(command, stdin=theirs, stdout=theirs)
        return self.carrying.send()

    def inside(self, path):
        return Path(f"{self.top}/files{path}")


@pytest.fixture
def pod(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    yield (pod := Pod(tmp_path))
    if pod.carrying:
        pod.carrying.close()
    if pod.carrier:
        assert pod.carrier.wait(20) == 0
