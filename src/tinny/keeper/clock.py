"""Say so when a box's clock has gone wrong."""

_TOLERATED_SECONDS = 120


def clock_notices(lag: int) -> list[str]:
    if abs(lag) <= _TOLERATED_SECONDS:
        return []
    hours, minutes = divmod(round(abs(lag) / 60), 60)
    return [
        f"the box's clock is {hours} h {minutes} min {'behind' if lag > 0 else 'ahead'}, as after a sleep, "
        "so its commits and tokens get wrong times; if that lasts, stop the box, or restart the engine's VM"
    ]
