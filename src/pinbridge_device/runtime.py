"""What differs between MicroPython and CPython."""

import sys
import time

__all__ = ("MICROPYTHON", "NEVER", "Any", "Callable", "start_clock")

MICROPYTHON = sys.implementation.name == "micropython"
NEVER = 1 << 62  # a time, in microseconds, that does not come
_LONG_GAP_MS = 60_000  # well inside the 9 minutes that a difference of ticks_us can hold

if MICROPYTHON:
    # MicroPython skips annotations, so these names are only ever imported.
    globals().update(Any=None, Callable=None)
else:
    from collections.abc import Callable
    from typing import Any


def start_clock() -> Callable[[], int]:
    """A clock that counts microseconds from now and never wraps."""
    if not MICROPYTHON:
        start = time.monotonic_ns()
        return lambda: (time.monotonic_ns() - start) // 1000

    ticks: Any = time
    total: int = 0
    last_us, last_ms = ticks.ticks_us(), ticks.ticks_ms()

    def now() -> int:
        nonlocal total, last_us, last_ms
        us, ms = ticks.ticks_us(), ticks.ticks_ms()
        gap_ms = ticks.ticks_diff(ms, last_ms)
        total += gap_ms * 1000 if gap_ms > _LONG_GAP_MS else ticks.ticks_diff(us, last_us)
        last_us, last_ms = us, ms
        return int(total)

    return now
