"""Imports point down, plans do no I/O, and the start path stays light."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import tinny
from support.machine import TINNY
from support.workspace import Workspace

PACKAGE = Path(tinny.__file__).parent
LAYERS = ["cli", "dock", "api", "keeper", "work", "backends", "gate", "plan", "host", "config", "base"]
# Both ends of the channel share its framing, so what speaks to a box may import the guest.
SPEAK_TO_THE_GUEST = {"cli", "dock", "api", "keeper", "work", "backends", "gate"}
SLOW = {
    "argparse", "asyncio", "collections", "contextlib", "cryptography", "ctypes", "dataclasses", "enum", "functools",
    "hashlib", "httptools", "importlib", "json", "pathlib", "re", "ruamel", "shutil", "signal", "socket",
    "sqlite3", "ssl", "struct", "subprocess", "threading", "tomllib", "typing",
}  # fmt: skip
# Of tinny's own modules. Before raising one, import the newcomer where it is used, or while the box boots.
MAX_BEFORE_BOOT, MAX_LOADED = 24, 104


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield path, node.module


def test_every_package_is_a_known_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == {*LAYERS, "guest", "pie"}


def test_imports_point_down():
    wrong = [
        f"{path} imports {name}"
        for at, layer in enumerate(LAYERS)
        for path, name in imports(layer)
        if name.startswith("tinny.")
        and name.split(".")[1] not in LAYERS[at:] + (["guest"] if layer in SPEAK_TO_THE_GUEST else [])
        and not (layer == "cli" and name in ("tinny.pie.main", "tinny.pie.arguments"))  # for `tinny pie`
    ]
    assert wrong == []


def test_pie_stands_on_base_alone():
    assert {name.split(".")[1] for _, name in imports("pie") if name.startswith("tinny.")} <= {"base", "pie"}


def test_the_guest_needs_only_the_standard_library():
    outside = {name for _, name in imports("guest") if name.split(".")[0] not in sys.stdlib_module_names}
    assert {name for name in outside if not name.startswith("tinny.guest")} == set()


def test_plans_import_nothing_that_does_io():
    doers = {"io", "shutil", "socket", "subprocess", "tinny.base.files", "tinny.base.cache", "tinny.base.locks"}
    assert [f"{path} imports {name}" for path, name in imports("plan") if name in doers] == []


def test_a_warm_start_loads_little(machine):
    def loaded(*argv):
        lines = machine.host(sys.executable, "-X", "importtime", *argv).stderr.splitlines()
        return [line.rpartition("|")[2].strip() for line in lines]

    machine.repository()
    for _ in range(3):  # what changed a moment ago is not cached at once
        machine.box("sleep 0.05")
    names = loaded(TINNY, "run", "--", "true")
    assert {name.split(".")[0] for name in {*names} - {*loaded("-c", "pass")}} & SLOW == set()
    own = [name for name in names if name.startswith("tinny.")]
    with_option = loaded(TINNY, "run", "--env", "A=b", "--", "true")
    assert {name.split(".")[0] for name in {*with_option} - {*names}} == {"tinny"}
    assert len(with_option) <= len(names) + 5
    booting = own.index("tinny.backends.bubblewrap_process")  # the last that is loaded before bubblewrap starts
    assert booting <= MAX_BEFORE_BOOT, own[:booting]
    assert len(own) <= MAX_LOADED, own[booting:]
    assert {"tinny.guest.init", "tinny.guest.seed"} <= {*own}  # or a box may find no bytecode for them


def test_a_join_loads_nothing_of_the_gate(machine):
    with Workspace(machine) as workspace:
        workspace.run("true")
        joined = machine.host(sys.executable, "-X", "importtime", TINNY, "run", "-w", workspace.name, "--", "true")
    assert "tinny.keeper.visit" in joined.stderr and "tinny.gate" not in joined.stderr


def test_a_changed_module_is_not_taken_from_old_bytecode(tmp_path):
    shutil.copytree(PACKAGE / "base", tmp_path / "tinny/base", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "tinny/__init__.py").touch()
    module = tmp_path / "tinny/base/sample.py"
    code = """from tinny.base.loading import load_directly; load_directly()
from tinny.base import sample; print(sample.VALUE, type(sample.__loader__).__name__, sample.__file__)"""

    def load():
        return subprocess.check_output([sys.executable, "-ESc", code], cwd=tmp_path, text=True).split()

    for value, changed_at in (("1", 1000), ("2", 2000), ("33", 2000)):
        module.write_text(f"VALUE = {value}")
        os.utime(module, (changed_at, changed_at))
        assert load() == [value, "SourceFileLoader", str(module)]
        assert load() == [value, "_Importer", str(module)]
    (compiled,) = tmp_path.glob("tinny/base/__pycache__/sample.*")
    compiled.write_bytes(b"")
    assert load()[0] == "33"
