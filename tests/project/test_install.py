"""Installed outside the checkout, tinny runs the same. The dependencies are the test environment's own."""

import shutil
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_runs_a_command_in_a_box(machine, origin):
    source, venv = machine.folder / "source", machine.home / "venv"
    for name in ("src", "bin"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    machine.repository(source)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-index", "--no-deps", "--no-build-isolation"]
    machine.host(*pip, "wheel", *offline, "-w", machine.folder, source if origin == "wheel" else f"git+file://{source}")
    shutil.rmtree(source)
    machine.host(sys.executable, "-m", "venv", "--without-pip", venv)
    machine.host(*pip, "--python", venv / "bin/python", "install", *offline, *machine.folder.glob("tinny-*.whl"))
    libraries = next(venv.glob("lib/*/site-packages"))
    (libraries / "dependencies.pth").write_text("\n".join(p for p in sys.path if p.endswith("site-packages")))

    for name in ("tinny", "tn"):
        assert machine.host(venv / "bin" / name, "run", "--", "sh", "-c", "echo $TINNY").stdout == "1\n"
    assert str(libraries) in machine.host(venv / "bin/python", "-c", "import tinny; print(tinny.__file__)").stdout
