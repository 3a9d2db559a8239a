"""Give a scratch machine what tinny would have downloaded."""

import shutil

from support.machine import TOOLS


def linked_copy(machine, source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if machine.host("cp", "-al", source, target, status=None).returncode:
        shutil.rmtree(target, ignore_errors=True)
        machine.host("cp", "-a", source, target)


def give_own_node(machine):
    """What `tinny doctor --fix` leaves."""
    prefix = machine.home / ".local/state/tinny/node"
    for name in ("bin", "lib"):
        linked_copy(machine, TOOLS / "node" / name, prefix / name)
    (prefix / ".complete").touch()
