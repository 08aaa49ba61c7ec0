"""Where an axis starts and ends, and the round numbers or times along it."""

import math
from datetime import UTC, datetime
from typing import NamedTuple

DAY_S = 86400
_TIME_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def _round_step(at_least: float) -> float:
    power = 10.0 ** math.floor(math.log10(at_least))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= at_least)


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step) + 1e-9))


def number_axis(low: float, high: float, most_ticks: int) -> Axis:
    size = max(abs(low), abs(high))
    flat = high - low <= max(size * 1e-12, 1e-100)
    margin = max(size * 0.01, 1 if size < 1e-100 else 0) if flat else (high - low) * 0.04
    low, high = low - margin, high + margin
    step = _round_step((high - low) / most_ticks)
    if size >= 1e9 or step < 1e-6:
        style = f".{_decimals(step / max(abs(low), abs(high))) + 1}g"
    else:
        style = f".{_decimals(step)}f"
    return Axis(low, high, [(tick, format(tick, style)) for tick in _multiples(step, low, high)])


def local(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC).astimezone()


def time_axis(low: float, high: float, most_ticks: int) -> Axis:
    margin = (high - low) * 0.01 if high - low > 0.001 else 0.5
    low, high = low - margin, high + margin
    least_s = max((high - low) / most_ticks, 0.001)
    if least_s < 0.5:
        step = _round_step(least_s)
    else:
        days = _round_step(max(1, least_s / DAY_S))
        step = next((step for step in _TIME_STEPS_S if step >= least_s), days * DAY_S)
    if step >= DAY_S:
        style = "%b %d"
    elif high - low > DAY_S:
        style = "%b %d %H:%M"
    else:
        style = "%H:%M" if step >= 60 else "%H:%M:%S" if step >= 1 else "%H:%M:%S.%f"
    cut = _decimals(step) - 6 if step < 1 else None
    offset = local(high).utcoffset()
    zone_s = offset.total_seconds() if offset else 0
    ticks = [tick - zone_s for tick in _multiples(step, low + zone_s, high + zone_s)]
    # A little is added so that a tick just short of a round time is not cut down to the one before.
    nudge_s = 3600 if step >= DAY_S else 1e-5
    return Axis(low, high, [(t, local(t + nudge_s).strftime(style)[:cut]) for t in ticks])
