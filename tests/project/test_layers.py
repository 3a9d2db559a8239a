"""Imports point down, plans do no I/O, and the start path stays light."""

import ast
import sys
from pathlib import Path

import tinny
from support.machine import TINNY

PACKAGE = Path(tinny.__file__).parent
LAYERS = ["cli", "api", "keeper", "work", "backends", "gate", "plan", "host", "config", "base"]
# Both ends of the channel share its framing, so what speaks to a box may import the guest.
SPEAK_TO_THE_GUEST = {"cli", "api", "keeper", "work", "backends", "gate"}
SLOW = {
    "argparse", "asyncio", "collections", "contextlib", "cryptography", "dataclasses", "enum", "functools", "hashlib",
    "httptools", "json", "pathlib", "re", "ruamel", "socket", "ssl", "subprocess", "threading", "tomllib", "typing",
}  # fmt: skip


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


def test_a_warm_start_loads_no_slow_module(machine):
    def loaded(*argv):
        lines = machine.host(sys.executable, "-X", "importtime", *argv).stderr.splitlines()
        return {line.rpartition("|")[2].strip().split(".")[0] for line in lines}

    machine.repository()
    for _ in range(3):  # what changed a moment ago is not cached at once
        machine.box("sleep 0.05")
    assert (loaded(TINNY, "run", "--", "true") - loaded("-c", "pass")) & SLOW == set()
