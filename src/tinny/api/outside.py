"""Commands that mean something only outside a box."""

import os

from tinny.base.problem import Problem


def need_host(command: str) -> None:
    """This guards nothing, since a box cannot reach the host's state. It keeps an agent from believing it has."""
    if os.environ.get("TINNY") == "1":
        message = f"`tinny {command}` has to be run on the host: a box can neither see nor change its own access"
        raise Problem("inside_box", message, fix="ask the user to run it in the project's folder, outside the box")
