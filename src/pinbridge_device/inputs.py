"""An input pin, with the samples that the board takes of it by itself."""

from array import array

from pinbridge_device.runtime import NEVER, Any, Callable
from pinbridge_device.tools import without_defaults

DIGITAL_INPUT, ADC_INPUT = "digital_input", "adc_input"
FALL, RISE, THRESHOLD_LOW, THRESHOLD_HIGH = 0, 1, 2, 3
MAX_BUFFER = 1000


class Input:
    def __init__(
        self,
        kind: str,
        number: int,
        name: str,
        description: str = "",
        *,
        debounce_ms: int = 5,
        interval_ms: int = 0,
        buffer: int = 0,
        threshold: tuple[int, int] | None = None,
        unit: str = "",
        scale: float | None = None,
        offset: float | None = None,
    ) -> None:
        if interval_ms < 0 or ((buffer or threshold) and not interval_ms):
            raise ValueError(f"{name}: sampling needs an interval_ms above 0")
        if not 0 <= buffer <= MAX_BUFFER:
            raise ValueError(f"{name}: a buffer holds up to {MAX_BUFFER} samples")
        self.kind = kind
        self.number = number
        self.name = name
        self.description = description
        self.facts: dict[str, Any] = without_defaults(unit=unit, scale=scale, offset=offset)
        self.interval_ms = interval_ms
        self.threshold = threshold
        self.due = 0 if interval_ms else NEVER
        self.seq = self.sampled_at = self.samples = self.total = 0
        self.latest = self.lowest = self.highest = 0
        self.ring = array("i", [0] * buffer)
        self.buffered = 0
        self.level: int | None = None
        self._debounce_us = debounce_ms * 1000
        self._settled_at = 0
        self._zone: int | None = None
        self.read: Callable[[], int]

    def try_read(self) -> int | None:
        """None when the sensor fails: a lost sample must not stop the board."""
        try:
            return int(self.read())
        except Exception:
            return None

    def edge(self, now: int) -> int | None:
        """FALL or RISE, if the level has changed. An edge counts at once; its bounces do not."""
        if now < self._settled_at:
            return None
        before, level = self.level, self.try_read()
        if level is None or level == before:
            return None
        self.level = level
        if before is None:
            return None
        self._settled_at = now + self._debounce_us
        return level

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
        before = self._zone
        self._zone = THRESHOLD_LOW if value < low else THRESHOLD_HIGH if value > high else None
        return None if self._zone == before else self._zone

    def newest(self, limit: int) -> list[int]:
        """Up to `limit` buffered samples, oldest first."""
        first = self.seq + 1 - min(limit, self.buffered)
        return [self.ring[seq % len(self.ring)] for seq in range(first, self.seq + 1)]
