"""An input that the board samples by itself. Only a board that has one loads this."""

from pinbridge_device.pins import Input
from pinbridge_device.runtime import MICROPYTHON

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any, const

# As kinds of event, after fall and rise.
_THRESHOLD_LOW = const(2)
_THRESHOLD_HIGH = const(3)


class SampledInput(Input):
    interval_ms: int
    threshold: tuple[int, int] | None
    zone: int | None  # the threshold that it is beyond
    ring: Any
    buffered: int
    due: int
    seq: int
    sampled_at: int
    samples: int
    total: int
    latest: int
    lowest: int
    highest: int

    def sample(self, now: int) -> int | None:
        """Take the sample that is due. Returns the threshold that it crossed, if any."""
        seq = now // (self.interval_ms * 1000) + 1
        self.due = seq * self.interval_ms * 1000
        value = self.try_read()
        if value is None:
            return None
        if self.ring:
            # A buffer is a run of consecutive samples, so a missed period starts a new one.
            self.buffered = min(self.buffered + 1, len(self.ring)) if seq == self.seq + 1 else 1
            self.ring[seq % len(self.ring)] = value
        self.lowest = min(self.lowest, value) if self.samples else value
        self.highest = max(self.highest, value) if self.samples else value
        self.seq, self.sampled_at, self.latest = seq, now, value
        self.samples += 1
        self.total += value
        if not self.threshold:
            return None
        low, high = self.threshold
        before = self.zone
        self.zone = _THRESHOLD_LOW if value < low else _THRESHOLD_HIGH if value > high else None
        return None if self.zone == before else self.zone
