"""`tinny show` and `tinny apply`."""

from tinny.api.workspaces import workspaces
from tinny.cli import definitions
from tinny.cli.grammar import Call


def show(call: Call) -> None:
    definitions.show(workspaces, call)


def apply(call: Call) -> None:
    definitions.apply(workspaces, call)
