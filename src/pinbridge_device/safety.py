"""Ends what a host started when the host is gone, or when an output has been on too long."""

from pinbridge_device.outputs import Output
from pinbridge_device.runtime import NEVER, Callable

WATCHDOG, MAX_ON = 0, 1
_RETRY_US = 100_000


class Safety:
    def __init__(self, report: Callable[[Output, int], None]) -> None:
        self.outputs: list[Output] = []
        self.stop_handler: Callable[[], object] | None = None
        self.unheld_tools: set[str] = set()  # the watchdog runs the stop handler for these
        self.watchdog_us = 0
        self.fed_at = 0
        self._report = report
        self._retry_at = 0

    def check(self, now: int, watchdog: bool = True) -> int:
        """Make safe what is overdue. Returns when to check again."""
        if now < self._retry_at:
            return self._retry_at
        starved_at = self.fed_at + self.watchdog_us if watchdog and self.watchdog_us else NEVER
        due = NEVER
        for output in self.outputs:
            if output.unheld and now >= starved_at:
                self._end(output, WATCHDOG, now)
            elif now >= output.deadline():
                self._end(output, MAX_ON, now)
            due = min(due, output.deadline(), starved_at if output.unheld else NEVER)
        if self.unheld_tools:
            if now < starved_at:
                return min(due, starved_at)
            self._stop_quietly()
        return due

    def stop(self) -> bool:
        """Run the firmware's stop handler. Says whether it has one."""
        self.unheld_tools.clear()
        if self.stop_handler is None:
            return False
        self.stop_handler()
        return True

    def shut_down(self) -> None:
        """Nothing will watch the outputs from now on, so held ones go safe too."""
        for output in self.outputs:
            if output.safe is None:
                output.safe = output.resting
            self._end(output, None, 0)
        self._stop_quietly()

    def _end(self, output: Output, reason: int | None, now: int) -> None:
        # One failing output, such as a pin on an I2C expander, must not keep the others on.
        try:
            changed = output.make_safe()
        except Exception as error:
            print("Could not make", output.name, "safe:", repr(error))
            output.unheld = reason == WATCHDOG
            self._retry_at = now + _RETRY_US
        else:
            if changed and reason is not None:
                self._report(output, reason)

    def _stop_quietly(self) -> None:
        try:
            self.stop()
        except Exception as error:
            print("The stop handler failed:", repr(error))
