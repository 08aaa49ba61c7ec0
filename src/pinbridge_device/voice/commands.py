"""What the device asks of the module. Answers carry no id, so one is awaited at a time."""

from pinbridge_device.runtime import MICROPYTHON, NEVER
from pinbridge_device.voice.messages import encode

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any, Callable

MAX_WAITING = 8
ANSWER_US = 4_000_000
QUIET_US = 250_000  # so that an OK for an earlier line is not taken for the baud rate's

_KINDS = {"wake-up": "wake-up", "volume-check": "data"}


class Commands:
    def __init__(self) -> None:
        self._quiet_at = 0
        self._waiting: list[tuple[str, Any, Any]] = []
        self._awaited: tuple[str, Any] | None = None
        self._give_up_at = 0

    def add(self, verb: str, number: int | None, then: Any = None) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise RuntimeError(f"{MAX_WAITING} commands already wait for the voice module")
        self._waiting.append((verb, number, then))

    def update(self, now: int, send: Callable[[bytes], object]) -> int:
        """Send what may be sent. Returns when to look again."""
        if self._awaited and now >= self._give_up_at:
            self._finish(False if self._awaited[0] == "baudrate-set" else None)
        while self._waiting and not self._awaited:
            if self._waiting[0][0] == "baudrate-set" and now < self._quiet_at:
                return self._quiet_at
            verb, number, then = self._waiting.pop(0)
            data = () if number is None else (("data", str(number)),)
            send(encode(verb, _KINDS.get(verb, "status"), *data))
            self.expect_answer(now)
            if then:
                self._awaited, self._give_up_at = (verb, then), now + ANSWER_US
        return self._give_up_at if self._awaited else NEVER

    def expect_answer(self, now: int) -> None:
        self._quiet_at = now + QUIET_US

    def answered(self, now: int, accepted: bool, volume: Any) -> None:
        self.expect_answer(now)  # more may be on their way
        if self._awaited and self._awaited[0] == "baudrate-set":
            self._finish(accepted)
        elif type(volume) is int:
            self._finish(volume)

    def _finish(self, answer: Any) -> None:
        awaited, self._awaited = self._awaited, None
        if awaited:
            awaited[1](answer)
