"""The box's browser. It opens nothing: it leaves a login with the keeper, for the user to agree to."""

from __future__ import annotations

import binascii
import contextlib
import os
import subprocess
import sys

from tinny.guest.service import call


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: tinny-open URL")
    ticket = call("browser", {"url": sys.argv[1]})
    with contextlib.suppress(OSError), open(_terminal(), "wb", buffering=0) as terminal:
        # As in tinny.base.errands, which a box does not have.
        terminal.write(b"\x1b]7741;browse;%s\x07" % binascii.b2a_base64(ticket.encode(), newline=False))
    print("tinny: if you are not asked about this login, run `tinny ports --login` on the host", file=sys.stderr)


def _terminal() -> str:
    if os.environ.get("TMUX"):  # which would drop a sequence that it does not know
        return subprocess.run(["tmux", "display", "-p", "#{client_tty}"], capture_output=True, text=True).stdout.strip()
    return "/dev/tty"
