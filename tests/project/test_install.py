"""Installed outside the checkout, tinny runs the same. The dependencies are the test environment's own."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from support.machine import TOOLS

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("origin", "python"), [("git", sys.executable), ("wheel", TOOLS / "python/bin/python")], ids=["git", "portable"]
)
def test_a_fresh_install_runs_a_command_in_a_box(machine, origin, python):
    source, venv = machine.folder / "source", machine.home / "venv"
    for name in ("src", "bin"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    machine.repository(source)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-index", "--no-deps", "--no-build-isolation"]
    machine.host(*pip, "wheel", *offline, "-w", machine.folder, source if origin == "wheel" else f"git+file://{source}")
    shutil.rmtree(source)
    machine.host(python, "-m", "venv", "--without-pip", venv)
    wheel = next(machine.folder.glob("tinny-*.whl"))
    machine.host(python, "-m", "pip", "--python", venv / "bin/python", "install", *offline, wheel)
    libraries = next(venv.glob("lib/*/site-packages"))
    paths = machine.host(python, "-c", "import sys; print(*sys.path, sep='\\n')").stdout.splitlines()
    (libraries / "dependencies.pth").write_text("\n".join(p for p in paths if p.endswith("site-packages")))

    for name in ("tinny", "tn"):
        assert machine.host(venv / "bin" / name, "run", "--", "sh", "-c", "echo $TINNY").stdout == "1\n"
    assert str(libraries) in machine.host(venv / "bin/python", "-c", "import tinny; print(tinny.__file__)").stdout
    assert json.loads(machine.host(venv / "bin/tinny", "doctor").stdout)["ok"]
