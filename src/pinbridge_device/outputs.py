"""An output pin, with the limits and timers that keep it safe."""

from pinbridge_device.runtime import NEVER, Any, Callable
from pinbridge_device.tools import ToolError, without_defaults

DIGITAL_OUTPUT, PWM_OUTPUT, SERVO_OUTPUT = "digital_output", "pwm_output", "servo_output"
_FULL_LEVELS = {DIGITAL_OUTPUT: 1, PWM_OUTPUT: 255, SERVO_OUTPUT: 180}


class Output:
    """Levels are 0 or 1, a duty of 0-255, or degrees."""

    def __init__(
        self,
        clock: Callable[[], int],
        kind: str,
        number: int,
        name: str,
        description: str = "",
        *,
        min: int | None = None,
        max: int | None = None,
        safe: int | None = None,
        max_on_ms: int | None = None,
        approval: bool = False,
    ) -> None:
        self.clock = clock
        self.kind = kind
        self.number = number
        self.name = name
        self.description = description
        self.resting = 0 if safe is None and kind != SERVO_OUTPUT else safe
        for level in (min, max, safe):
            if level is not None and not 0 <= level <= _FULL_LEVELS[kind]:
                raise ValueError(f"{name}: min, max and safe must be 0-{_FULL_LEVELS[kind]}")
        if max_on_ms is not None:
            if self.resting is None or max_on_ms <= 0:
                raise ValueError(f"{name}: max_on_ms must be above 0, and a servo needs safe= too")
            safe = self.resting  # or a host could lift the time limit by calling "on" safe
        self.limits: dict[str, Any] = without_defaults(
            min=min,
            max=max,
            safe=None if safe is None else int(safe),
            max_on_ms=max_on_ms,
            approval=approval,
        )
        self.safe = self.level = self.resting
        self.max_on_us = (max_on_ms or 0) * 1000
        self.on_since: int | None = None
        self.writes = 0
        self.unheld = False  # the watchdog ends it
        self.drive: Callable[[int], object]

    def read(self) -> int | None:
        """The level last written; None for a servo that has not been moved."""
        return self.level

    try_read = read

    def write(self, level: int) -> None:
        """Drive the pin. A level outside its limits is refused, unless it is the safe one."""
        level = int(level)
        self._check(level)
        self.drive(level)
        self.level = level
        self.writes += 1
        self.unheld = False
        self._time()

    def guard(self, safe: int | None, max_on_ms: int) -> None:
        """Take a host's limits, as far as the firmware's own allow."""
        if "safe" not in self.limits:
            if safe is not None:
                self._check(safe)
            self.safe = safe
        times = [ms for ms in (max_on_ms, self.limits.get("max_on_ms")) if ms]
        self.max_on_us = min(times) * 1000 if times else 0
        self._time()

    def deadline(self) -> int:
        """When it will have been on for too long."""
        if self.max_on_us and self.on_since is not None:
            return self.on_since + self.max_on_us
        return NEVER

    def make_safe(self) -> bool:
        """Says whether the level changed."""
        self.unheld = False
        if self.safe is None or self.safe == self.level:
            return False
        self.write(self.safe)
        return True

    def _check(self, level: int) -> None:
        low, high = self.limits.get("min", 0), self.limits.get("max", _FULL_LEVELS[self.kind])
        if not low <= level <= high and level != self.resting:
            raise ToolError(f"{self.name} takes {low} to {high}")

    def _time(self) -> None:
        if self.safe is None or self.level is None or self.level == self.safe:
            self.on_since = None
        elif self.on_since is None:
            self.on_since = self.clock()
