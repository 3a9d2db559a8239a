"""What tinny needs of the machine, and how to install it."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence

from tinny.backends.bubblewrap_failure import APPARMOR_PROFILE_PATH, apparmor_profile
from tinny.base.problem import Problem
from tinny.base.record import Record
from tinny.base.text import say
from tinny.host.node import NODE_VERSION, own_node
from tinny.host.programs import find_program, need_program

# name of the check and of the system package, program, oldest version that works, whether boxes need it
_NEEDS = (("bubblewrap", "bwrap", (0, 6), True), ("git", "git", (2, 34), True), ("node", "node", NODE_VERSION, False))
_INSTALLERS = {
    "apt-get": (("update", "-qq"), ("install", "-qqy", "--no-install-recommends")),
    "dnf": (("install", "-y"),),
    "pacman": (("-S", "--needed", "--noconfirm"),),
    "zypper": (("--non-interactive", "install"),),
    "apk": (("add",),),
}


class Check(Record):
    name: str
    ok: bool
    finding: str
    fix: str = ""
    required: bool = True
    code: str = ""


def check_prerequisites(on_host: bool) -> list[Check]:
    """A back end that does not run on the host's own tools needs only git here, and finds its engine itself."""
    checks = []
    for name, program, oldest, required in (need for need in _NEEDS if on_host or need[0] == "git"):
        path = (own_node() if name == "node" else None) or find_program(program)
        version = _version(path) if path else ()
        if version >= oldest:
            checks.append(Check(name, True, f"{_dotted(version)} at {path}", required=required))
        else:
            found = f"{_dotted(version)} is too old" if version else "not installed"
            who = "boxes need" if required else "Pi and other agents from npm need"
            finding = f"{found}; {who} {_dotted(oldest)} or later"
            checks.append(Check(name, False, finding, "run `tinny doctor --fix`", required, "missing"))
    return checks


def repair(checks: Sequence[Check]) -> bool:
    """Install what these checks found missing, and tell whether there was anything to install."""
    missing = [check.name for check in checks if check.code == "missing"]
    if packages := [name for name in missing if name != "node"]:
        _install_packages(packages)
    if "node" in missing:
        from tinny.api.node import install_node

        install_node()
    if blocked := any(check.code == "apparmor_blocks_userns" for check in checks):
        _as_root(["tee", APPARMOR_PROFILE_PATH], apparmor_profile(need_program("bwrap", "bubblewrap")))
        _as_root(["apparmor_parser", "-r", APPARMOR_PROFILE_PATH])
    return bool(missing) or blocked


def _version(program: str) -> tuple[int, ...]:
    output = subprocess.run([program, "--version"], cwd="/", capture_output=True, text=True, timeout=30).stdout
    found = re.search(r"\d+(\.\d+)+", output)
    return tuple(map(int, found[0].split("."))) if found else ()


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _install_packages(packages: list[str]) -> None:
    for name, (*preparations, install) in _INSTALLERS.items():
        if installer := find_program(name):
            for words in preparations:
                _as_root([installer, *words], must_succeed=False)  # one broken source need not stop the install
            return _as_root([installer, *install, *packages])
    fix = f"install {' and '.join(packages)} yourself"
    raise Problem("installer_missing", "tinny knows none of this machine's package managers", fix=fix)


def _as_root(argv: list[str], input: str = "", *, must_succeed: bool = True) -> None:
    fix = f"run `{shlex.join(argv)}` as root"
    if os.getuid():
        sudo = find_program("sudo") or find_program("doas")
        if sudo is None:
            raise Problem("root_needed", "this needs root, and there is no sudo", fix=fix)
        argv = [sudo, *argv]
    say(f"running {shlex.join(argv)}")
    if subprocess.run(argv, input=input, text=True, cwd="/", stdout=sys.stderr).returncode and must_succeed:
        raise Problem("install_failed", "that command failed", fix=fix)
