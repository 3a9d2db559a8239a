"""`tinny show`, `tinny apply`, and `tinny detect-host`, which gives facts for it."""

from tinny.api.detect_host import detect_host
from tinny.api.workspaces import workspaces
from tinny.cli import definitions
from tinny.cli.grammar import Call
from tinny.cli.output import print_json
from tinny.config.workspace import load_workspace


def show(call: Call) -> None:
    definitions.show(workspaces, call)


def apply(call: Call) -> None:
    definitions.apply(workspaces, call)
    if not call.has("dry-run") and load_workspace(call.words[0]).sshd:
        from tinny.cli.ssh import offer_alias

        offer_alias(call.words[0])


def detect(_: Call) -> None:
    print_json(detect_host())
