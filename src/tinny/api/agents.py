"""The agents that tinny knows."""

from tinny.config.agent import catalogue


def agent_names() -> list[str]:
    """Those whose definition is broken too, so that running one says what is wrong with it."""
    known = catalogue()
    return sorted({*known.agents, *known.skipped})
