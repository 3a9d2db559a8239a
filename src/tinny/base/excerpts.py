"""Pick out the parts of a text that matter."""


def shortened(text: str, limit: int) -> str:
    """Both ends are kept: the last line of a reply or of a command's output is often its verdict."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit:,} characters left out]\n{text[-(limit // 2) :]}"


def common_start(one: str | list[str], other: str | list[str]) -> int:
    """The length of the start that both have."""
    for at, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return at
    return min(len(one), len(other))
