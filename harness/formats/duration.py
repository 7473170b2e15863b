"""Durations such as `90s`, `10m` and `1h30m`."""

import re

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
DAY = _UNITS["d"]


def seconds(duration: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(r"([0-9.]+)(ms|[dhms])", duration))


def spell(length: float) -> str:
    unit = next((unit for unit in "dhm" if length >= 2 * _UNITS[unit]), "s")
    return f"{round(length / _UNITS[unit], 1):g}{unit}"
