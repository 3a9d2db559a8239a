"""Bring an image's home into a box's own. See `tinny.guest.furnish`."""

from __future__ import annotations

from tinny.base.text import printable
from tinny.plan.spec import BoxSpec, Seed, guest_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tinny.backends.protocol import RunningBox
    from tinny.keeper.session import Session


def furnish(box: RunningBox, spec: BoxSpec, open_session: Callable[[], Session]) -> None:
    try:
        box.plant([Seed("", "furnished")])
    except OSError:
        from tinny.base.elapsed import elapsed_time
        from tinny.keeper.capture import capture

        # As a command, since a home with a compiler in it takes longer than the guest may take to answer.
        with elapsed_time("copying the image's home", usually_brief=True):
            done = capture(open_session(), guest_command("furnish", spec.user.home, *spec.kept_in_home))
        if done.returncode:
            raise OSError(printable(done.stderr[-500:].decode(errors="replace").strip())) from None
