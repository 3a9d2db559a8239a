"""Offer to run the command that mends a problem, and then begin again."""

import os
import shlex
import subprocess
import sys

from tinny.cli.output import ask


def offer_remedy(command: list[str]) -> None:
    """Returns only if the offer is declined, or the command fails."""
    try:
        if ask(f"Run `{shlex.join(command)}` now?", default=True) and subprocess.call(command, stdout=2, cwd="/") == 0:
            os.execv(sys.executable, sys.orig_argv)
    except KeyboardInterrupt:
        pass
