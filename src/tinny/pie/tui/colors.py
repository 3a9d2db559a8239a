"""The colours of Pi's theme files, as prompt_toolkit writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

Rgb = tuple[float, ...]
_ANSI = "black red green yellow blue magenta cyan gray".split()
_ANSI += ["brightblack", *(f"bright{name}" for name in _ANSI[1:7]), "white"]
_NUMBER = r"\s*([-+]?[\d.]+)(%|deg)?"
_FUNCTION = re.compile(rf"(oklch|okhsl)\({_NUMBER * 3}\s*\)")


def color_of(value: object) -> str:
    """Raises ValueError for what is no colour."""
    if type(value) is int and 0 <= value <= 255:
        return _indexed(value)
    text = str(value).lower()
    if not text:
        return "default"
    if re.fullmatch(r"#(?:[0-9a-f]{3}){1,2}", text):
        return text
    if not (match := _FUNCTION.fullmatch(text)):
        raise ValueError(f"{value!r} is neither a colour nor a variable")
    a, b, c = (float(match[at]) / (100 if match[at + 1] == "%" else 1) for at in (2, 4, 6))
    linear = _oklch(min(max(a, 0), 1), b, c) if match[1] == "oklch" else _okhsl(a, min(max(b, 0), 1), min(max(c, 0), 1))
    return hex_of(tuple(12.92 * x if x <= 0.0031308 else 1.055 * x ** (1 / 2.4) - 0.055 for x in linear))


def hex_of(rgb: Rgb) -> str:
    return "#" + "".join(f"{round(min(max(part, 0), 1) * 255):02x}" for part in rgb)


def _indexed(index: int) -> str:
    if index < 16:
        return f"ansi{_ANSI[index]}"
    if index >= 232:
        return hex_of(((8 + 10 * (index - 232)) / 255,) * 3)
    steps = [(index - 16) // size % 6 for size in (36, 6, 1)]
    return hex_of(tuple((55 + 40 * step) / 255 if step else 0 for step in steps))


def _linear(light: float, chroma: float, hue: float) -> Rgb:
    a, b = chroma * math.cos(math.radians(hue)), chroma * math.sin(math.radians(hue))
    long = (light + 0.3963377774 * a + 0.2158037573 * b) ** 3
    middle = (light - 0.1055613458 * a - 0.0638541728 * b) ** 3
    short = (light - 0.0894841775 * a - 1.2914855480 * b) ** 3
    return (
        4.0767416621 * long - 3.3077115913 * middle + 0.2309699292 * short,
        -1.2684380046 * long + 2.6097574011 * middle - 0.3413193965 * short,
        -0.0041960863 * long - 0.7034186147 * middle + 1.7076147010 * short,
    )


def _largest(holds: Callable[[float], bool], high: float) -> float:
    low = 0.0
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def _most_chroma(light: float, hue: float) -> float:
    return _largest(lambda chroma: all(0 <= part <= 1 for part in _linear(light, chroma, hue)), 0.4)


def _oklch(light: float, chroma: float, hue: float) -> Rgb:
    return _linear(light, min(chroma, _most_chroma(light, hue)), hue)


def _okhsl(hue: float, saturation: float, lightness: float) -> Rgb:
    """Close to OKHSL: chroma grows evenly with saturation, up to the edge of sRGB."""
    light = (lightness**2 + 0.206 * lightness) / (1.206 / 1.03 * (lightness + 0.03))
    return _linear(light, saturation * _most_chroma(light, hue), hue)
