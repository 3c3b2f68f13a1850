"""Durations, spelt as src/base/duration.cpp reads them."""

import math
import re

_UNITS = {
    name: seconds
    for names, seconds in {
        "ms": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 7 * 86400,
        "y year years": 365 * 86400,
    }.items()
    for name in names.split()
}
_TERM = r"(\d+(?:\.\d*)?|\.\d+) *([a-z]+) *"


def seconds_in(text: str) -> float:
    """Of "90s", "1h30m" or "2 weeks". NaN if it is no such text, as a number without its unit is not."""
    if not re.fullmatch(f"(?:{_TERM})+", text.strip()):
        return math.nan
    return sum(float(number) * _UNITS.get(unit, math.nan) for number, unit in re.findall(_TERM, text))
