"""The scratch machine of one fault, and what must hold on it afterwards whatever the job was."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import tinny.api.drafts  # once, before each trial is forked
import tinny.api.undo
from faults import family
from support.backends import use_backend
from support.folders import work_files
from support.machine import TINNY, Machine, eventually
from tinny.backends.container_leftovers import clear_leftovers

PATIENCE = 120  # seconds
_LOGS = ("boxes-1/*.log", "dock-1/*/stderr", "dock-1/*/log/*.ndjson")
FILES = {f"src/{number}/old": f"text {number}\n" * 50 * number for number in range(12)}


class Trial(Machine):
    def __init__(self, folder, dice, backend, most_tries):
        super().__init__(folder)
        self.most_tries = most_tries
        self._backend, self._identity = backend, (self.home / ".gitconfig").read_text()
        self.dice, self.state = dice, self.home / ".local/state/tinny"
        self.endings = contextlib.ExitStack()
        self.env["TMPDIR"] = str(folder / "tmp")
        (folder / "tmp").mkdir()
        self._transcript = folder / "transcript"
        self._transcript.touch()

    def begin(self):
        """A project with work that is committed, staged, unstaged and ignored."""
        self.write(self.home / ".gitconfig", self._identity)  # the home may be a new disk
        store = self.folder.parent
        self.link(".local/state/tinny/gate", store / "gate")  # a CA takes long to make
        folders = SimpleNamespace(getbasetemp=lambda: store, mktemp=lambda name: Path(tempfile.mkdtemp(dir=store)))
        use_backend(self, self._backend, folders)
        os.environ.clear()  # the checks use the Python API, which costs no process
        os.environ.update(self.env)
        os.dup2(os.open(self._transcript, os.O_WRONLY | os.O_APPEND), 2)
        self.repository(files={**FILES, "staged": "1\n", "edited": "1\n", ".gitignore": ".env\n"})
        for name in ("staged", "edited", ".env"):
            self.write(name, "the user's\n")
        self.git("add", "staged")
        self._mounts = _mounts_below(self.folder)

    def host(self, *argv, status=0, **keywords):
        result = super().host(*argv, status=None, timeout=PATIENCE, **keywords)
        self.note(f"$ {' '.join(map(str, argv))[:200]} -> {result.returncode}\n{result.stderr}".rstrip())
        assert status is None or result.returncode == status, f"{argv[1:]}: {result.returncode}\n{result.stderr}"
        return result

    def note(self, text):
        with self._transcript.open("a") as file:
            print(text, file=file)

    def json(self, *words, **keywords):
        return json.loads(self.tinny(*words, **keywords).stdout)

    def launch(self, *argv, feed=""):
        """As a shell starts a job. What it prints is added to `said`."""
        self.note(f"& {' '.join(map(str, argv))[:200]}")
        with self._transcript.open("a") as file:
            process = self.start(list(map(str, argv)), stdout=file, stderr=file, process_group=0)
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(feed)
        return process

    def is_busy(self):
        return any(process.poll() is None for process in self.started)

    def watch(self, until, seconds=PATIENCE):
        """What `until` gives, or None once all that was launched has ended."""
        deadline = time.monotonic() + seconds
        while self.is_busy():
            if result := until():
                return result
            assert time.monotonic() < deadline, f"it hangs: {family.living()}"
            time.sleep(0.002)
        return None

    def wait(self):
        for process in self.started:
            try:
                process.wait(PATIENCE)
            except subprocess.TimeoutExpired:
                raise AssertionError(f"it hangs: {family.living()}") from None

    @property
    def said(self):
        return self._transcript.read_text(errors="replace")

    def work(self):
        """All of the project that undo has to give back."""
        return work_files(self.project) | {"git": self.git("rev-parse", "HEAD"), "index": self.git("ls-files", "-s")}

    def is_as(self, wanted, *, git=True):
        now = self.work() if git else work_files(self.project)
        names = (now.keys() | wanted.keys()) - (set() if git else {"git", "index"})
        assert not (wrong := sorted(name for name in names if now.get(name) != wanted.get(name))), f"differ: {wrong}"

    def undo_all(self, *, commits_on=None, after=0):
        checkpoints = tinny.checkpoints(self.project)  # as any command, it brings back what a killed box left
        if commits_on:
            self.has_every_commit(commits_on)
        for each in checkpoints:
            assert each.state != "running"
            if each.id > after and (each.changed or each.git_changed):
                self.undo(each.id)

    def undo(self, number):
        done = tinny.undo(self.project, number)
        self.note(f"undid {number}, and left {done.changed_later} {done.failed} {[each.left for each in done.git]}")

    def has_draft(self, name):
        return any(each.name == name for each in tinny.drafts(self.project))

    def has_every_commit(self, where="main"):
        made = set(re.findall(r"committed ([0-9a-f]{40})", self.said))
        assert not (lost := made - set(self.git("rev-list", where).split())), f"lost commits: {lost}"

    def is_at_rest(self):
        with contextlib.suppress(AssertionError):
            eventually(lambda: not family.living(), 60)
        assert not (left := family.living()), f"processes are left: {left}"

    def check(self):
        self.git("commit", "-q", "--allow-empty", "-m", "next")
        assert self.box("git log -1 --format=%s").stdout == "next\n"
        self.is_at_rest()
        if self._backend != "bubblewrap":
            eventually(lambda: not clear_leftovers(dry_run=True), PATIENCE)
        self.git("fsck", "--no-dangling")
        strays = [path for pattern in ("*.lock", "*tinny*") for path in self.project.rglob(pattern) if path.is_file()]
        assert not strays, f"left in the project: {strays}"
        assert _mounts_below(self.folder) == self._mounts
        assert "Traceback" not in self.story()

    def story(self):
        """All that was said, by detached processes too."""
        logs = (path for pattern in _LOGS for path in self.state.glob(pattern))
        return self.said + "".join(path.read_text(errors="replace") for path in logs)

    def one_after_another(self, *commands):
        """Launch tinny's commands from a script, which goes on after a failure."""
        return self.launch("sh", "-c", "; ".join(f'"$0" {command}' for command in commands), TINNY)


def _mounts_below(folder):
    return [line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines() if f" {folder}" in line]
