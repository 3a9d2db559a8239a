"""The hosts that `tinny allow` has remembered."""

from tinny.config.endpoint import Endpoint


def remembered_hosts(project_state: str) -> tuple[Endpoint, ...]:
    """Those for this project and those for all."""
    return ()
