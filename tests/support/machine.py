"""A scratch user's machine: its own home, project and variables, and tinny as installed."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

TINNY = str(Path(sys.executable).with_name("tinny"))
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin"
# Where scripts/test puts Node and the real agents.
TOOLS = Path(os.environ.get("TINNY_TEST_TOOLS", Path.home() / ".cache/tinny-test"))
NODE_PATH = f"{TOOLS}/agents/bin:{TOOLS}/node/bin"


def need(program, path=f"{NODE_PATH}:{SYSTEM_PATH}"):
    """A missing prerequisite fails the test."""
    found = shutil.which(program, path=path)
    assert found, f"{program} is not installed: run scripts/test"
    return found


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


class Machine:
    def __init__(self, folder, box_options=()):
        self.folder = folder
        self.home = folder / "home"
        self.project = self.home / "dev" / "app"
        self.project.mkdir(parents=True)
        self.box_options = box_options
        self.env = {"HOME": str(self.home), "PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "TERM": "xterm"}
        self.write(self.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n")
        self.started = []

    def write(self, path, content, mode=None):
        """`path` is absolute, or relative to the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            path.chmod(mode)
        return path

    def link(self, path, folder):
        """Make `path`, in the home, lead to a folder that outlasts the test."""
        folder.mkdir(exist_ok=True)
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).symlink_to(folder)

    def host(self, *argv, cwd=None, env=None, status=0, **keywords):
        """Run a program on the host. Its exit status must be `status`, unless that is None."""
        keywords = {"text": True, "timeout": 120, **keywords}
        if "input" not in keywords:
            keywords.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run(
            list(map(str, argv)), cwd=cwd or self.project, env=self.env | (env or {}), capture_output=True, **keywords
        )
        assert status is None or result.returncode == status, f"{result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    def tinny(self, *words, **keywords):
        return self.host(TINNY, *words, **keywords)

    def run_argv(self, script, *options):
        return [TINNY, "run", *self.box_options, *map(str, options), "--", "sh", "-c", script]

    def box(self, script, *options, **keywords):
        """Run a shell script in a box."""
        return self.host(*self.run_argv(script, *options), **keywords)

    def start(self, argv, cwd=None, env=None, **keywords):
        """Start a program on pipes. It is killed when the test ends."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(argv, cwd=cwd or self.project, env=self.env | (env or {}), **pipes | keywords)
        self.started.append(process)
        return process

    def start_box(self, script, *options, **keywords):
        """Start a shell script in a box, and return once it runs."""
        process = self.start(self.run_argv(f"echo ready; {script}", *options), **keywords)
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        return process

    def git(self, *words, **keywords):
        return self.host("git", *words, **keywords).stdout.rstrip("\n")

    def repository(self, folder=None, files=None):
        """Make `folder`, or else the project, a repository with one commit on `main`."""
        folder = folder or self.project
        for name, content in (files or {"README.md": "hello\n"}).items():
            self.write(folder / name, content)
        for words in (("init", "-qb", "main"), ("add", "."), ("commit", "-qm", "first")):
            self.git(*words, cwd=folder)
        return folder

    def close(self):
        while self.started:
            (process := self.started.pop(0)).kill()
            process.wait()
            for pipe in (process.stdin, process.stdout, process.stderr):
                if pipe:
                    pipe.close()
