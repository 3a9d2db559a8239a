"""Bring an image's home into a box's own. See `tinny.guest.furnish`."""

from __future__ import annotations

import os

from tinny.base.files import list_folder
from tinny.base.text import printable
from tinny.plan.spec import BoxSpec, Seed, guest_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tinny.backends.protocol import RunningBox
    from tinny.keeper.session import Session


def take_saved_state(spec: BoxSpec) -> None:
    """Before the box starts. The homes of `--profile` are separate, and start empty."""
    is_default = os.path.basename(spec.home).startswith("default@")
    if spec.workspace and is_default and not list_folder(spec.home):
        from tinny.host.workspace import saved_state
        from tinny.keeper.first_home import start_home

        start_home(spec, saved_state(spec.workspace))


def furnish(box: RunningBox, spec: BoxSpec, open_session: Callable[[], Session]) -> None:
    try:
        box.plant([Seed("", "furnished")])
    except OSError:
        from tinny.base.progress import Progress
        from tinny.keeper.capture import capture

        # As a command, since a home with a compiler in it takes longer than the guest may take to answer.
        with Progress("copying the image's home"):
            done = capture(open_session(), guest_command("furnish", spec.user.home, *spec.kept_in_home))
        if done.returncode:
            raise OSError(printable(done.stderr[-500:].decode(errors="replace").strip())) from None
