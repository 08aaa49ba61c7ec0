"""What differs between MicroPython and CPython."""

import gc
import sys
import time

MICROPYTHON = sys.implementation.name == "micropython"
NEVER = 1 << 62  # a time, in microseconds, that does not come

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any, Callable, const

select: Any = __import__("select")  # untyped, because Windows, which only simulates, has no poll

_LONG_GAP_MS = const(60_000)  # well inside the 9 minutes that a difference of ticks_us can hold
_ROOM_TO_START = const(128_000)  # bytes
_SHARE = const(32)  # of the free memory, that garbage may take in a small heap
_threshold = -1  # the collector's default

if MICROPYTHON:

    def start_clock() -> Callable[[], int]:
        """A clock that counts microseconds from now and never wraps."""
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

else:

    def start_clock() -> Callable[[], int]:
        start = time.monotonic_ns()
        return lambda: (time.monotonic_ns() - start) // 1000


def is_short_of(needed: int) -> bool:
    """Whether fewer bytes than this are free, garbage aside. CPython is never short."""
    heap: Any = gc
    if not MICROPYTHON or heap.mem_free() >= needed:
        return False
    heap.collect()
    return bool(heap.mem_free() < needed)


def collect_early(when_short_of: int) -> None:
    """Garbage that lies about for long cuts what little is free into useless pieces."""
    global _threshold
    heap: Any = gc
    if MICROPYTHON and heap.threshold() == _threshold:  # or the firmware has set its own
        heap.threshold(heap.mem_free() // _SHARE if is_short_of(when_short_of) else -1)
        _threshold = heap.threshold()


def unload(package: str, name: str) -> None:
    """Give up the RAM of a module that is not running. The next import loads it again."""
    module = sys.modules.pop(package + "." + name, None)
    if module:
        delattr(sys.modules[package], name)
        module.__dict__.clear()  # or one function that lives on would keep all the others


collect_early(_ROOM_TO_START)
