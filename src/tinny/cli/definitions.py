"""`show` and `apply`, for workspaces, container profiles and agents alike."""

from __future__ import annotations

import os
import sys

from tinny.api.definitions import Definitions
from tinny.cli.grammar import Call, usage_problem
from tinny.cli.output import print_json
from tinny.config.document import parse_json
from tinny.config.yamlfile import MAX_BYTES

_STDIN = "standard input"


def show(definitions: Definitions, call: Call) -> None:
    print_json(definitions.show(call.words[0]))


def apply(definitions: Definitions, call: Call) -> None:
    if os.isatty(0):
        raise usage_problem(call.command, f"the definition is read from {_STDIN}: add `< FILE.json`")
    document = parse_json(sys.stdin.buffer.read(MAX_BYTES + 1), _STDIN)
    print_json(definitions.apply(call.words[0], document, dry_run=call.has("dry-run"), origin=_STDIN))
