import shutil
import sys
import zipfile
from importlib.metadata import files
from pathlib import Path

import pytest

from support.machine import SYSTEM_PATH

SECRET = "planted-secret"


class Host:
    """Installs tools in the scratch home, and plants credentials beside them."""

    def __init__(self, machine):
        self.machine, self.home = machine, machine.home
        self.python = Path(sys.executable).resolve()
        self.planted = []

    def on_path(self, *folders):
        self.machine.env["PATH"] = ":".join([*(str(self.home / folder) for folder in folders), SYSTEM_PATH])

    def script(self, path, body="echo works", interpreter="/bin/sh"):
        return self.machine.write(self.home / path, f"#!{interpreter}\n{body}\n", 0o755)

    def link(self, path, target):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).symlink_to(self.home / target)

    def plant(self, *paths, content=SECRET):
        self.planted += [self.machine.write(self.home / path, content) for path in paths]

    def venv(self, path, *options):
        self.machine.host(self.python, "-m", "venv", "--without-pip", *options, self.home / path)
        return self.home / path

    def uv(self):
        (self.home / ".local/bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(next(file.locate() for file in files("uv") if file.match("bin/uv")), self.home / ".local/bin")
        self.on_path(".local/bin")

    def wheel(self, name):
        """A package in the project, with a command of its name that prints "NAME works"."""
        path, info = self.machine.project / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{name}.py", f"def main(): print('{name} works')")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
            wheel.writestr(f"{info}/RECORD", "")
        return path

    def box(self, script, *options, **keywords):
        """What the script prints in a box, which must see nothing that was planted."""
        paths = " ".join(f"'{path}'" for path in [self.home, *self.planted])
        search = f"grep -rlsI -D skip {SECRET} {paths} >&2; echo searched >&2"
        result = self.machine.box(f"{search}; set -e; {script}", *options, **keywords)
        found, searched, _ = result.stderr.partition("searched\n")
        assert searched and not [line for line in found.splitlines() if line.startswith("/")], found
        return result.stdout


@pytest.fixture
def host(machine):
    return Host(machine)
