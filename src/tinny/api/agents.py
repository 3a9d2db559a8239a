"""The agents that tinny knows."""


def agent_names() -> list[str]:
    return []
