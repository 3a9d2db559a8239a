"""Seeded damage to well-formed input, for the parsers of what a box or a model sends."""

ODD = [
    *(None, True, False, 0, -1, 1.5, 2**53, 2**64, 10**400, 1e308, -1e308, float("nan"), float("inf")),
    *("", "x", "\ud800", "\udc80", "\0", "\x1b]0;x\x07", "\x9b2J", "../x", "/", "9" * 5000),
    *([], {}, [[]], [{}], [None], ["x"], {"x": {}}),
]


def each_change(value):
    """`value` with one part left out or made odd, in every way."""
    yield from ODD
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in each_change(part))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from ([*value[:at], changed, *value[at + 1 :]] for changed in each_change(part))


def damaged(data, chance):
    """With a few bytes changed, dropped or doubled."""
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, size = chance.randrange(len(data) + 1), chance.choice([1, 1, 1, 4, 40])
        data[at : at + size] = chance.choice([b"", chance.randbytes(size), bytes(size), data[at : at + size] * 2])
    return bytes(data)
