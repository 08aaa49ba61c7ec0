"""An agreed link: the one-letter requests, and what the board pushes unasked."""

from pinbridge_device.device import Listener
from pinbridge_device.inputs import ADC_INPUT, DIGITAL_INPUT, THRESHOLD_LOW, Input
from pinbridge_device.mcpu.frames import Stream, sample_rate
from pinbridge_device.mcpu.methods import Methods
from pinbridge_device.outputs import DIGITAL_OUTPUT, PWM_OUTPUT, SERVO_OUTPUT, Output
from pinbridge_device.runtime import MICROPYTHON, NEVER, Callable
from pinbridge_device.tools import ToolError

METHOD_NOT_FOUND = -32601
TOO_FAST = -32002
MAX_STREAMS = 4
MAX_SAMPLE_RATE = 1000 if MICROPYTHON else 10_000  # all streams together
_OUTPUTS = (DIGITAL_OUTPUT, PWM_OUTPUT, SERVO_OUTPUT)
_READABLE = (ADC_INPUT, DIGITAL_INPUT, DIGITAL_OUTPUT)
_ARGUMENT_COUNTS = {"p": 0, "r": 1, "w": 2, "W": 2, "g": 3, "s": 2, "n": 2, "x": 0}


class Link(Listener):
    def __init__(self, methods: Methods, push: Callable[[bytes], None], baud: int) -> None:
        self._methods = methods
        self._push = push
        self._baud = baud
        self._streams: list[Stream] = []
        self._watched: set[int] = set()

    def request(self, op: str, body: bytes) -> int | None:
        """Carry out a frame. Returns the number in its reply, if that has one."""
        if op not in _ARGUMENT_COUNTS:
            raise ToolError("Unknown request", METHOD_NOT_FOUND)
        fields = body.split(b",") if body else []
        if len(fields) != _ARGUMENT_COUNTS[op] or not all(map(_is_number, fields)):
            raise ToolError(f"{op} takes {_ARGUMENT_COUNTS[op]} numbers")
        numbers = list(map(int, fields))
        find = self._methods.pin
        if op == "r":
            return int(find(numbers[0], _READABLE).read())
        if op in "wW":
            output = find(numbers[0], _OUTPUTS)
            output.write(numbers[1])
            output.unheld = op == "w"
            return numbers[1]
        if op == "s":
            return self._stream(find(numbers[0], _READABLE), numbers[1])
        if op == "x":
            return int(self._methods.device.safety.stop())
        if op == "g":
            pin, safe, max_on_ms = numbers
            _check(max_on_ms >= 0)
            find(pin, _OUTPUTS).guard(None if safe == -1 else safe, max_on_ms)
        elif op == "n":
            pin, wanted = numbers
            _check(wanted in (0, 1))
            find(pin, (DIGITAL_INPUT,))
            (self._watched.add if wanted else self._watched.discard)(pin)
        return None

    def update(self, now: int) -> int:
        due = NEVER
        for stream in self._streams:
            due = min(due, stream.update(now))
        return due

    def event(self, pin: Input, kind: int, value: int, t_ms: int, seq: int) -> None:
        if kind >= THRESHOLD_LOW or pin.number in self._watched:
            self._push(f"!-v{pin.number},{kind},{value},{t_ms},{seq}".encode())

    def made_safe(self, output: Output, reason: int) -> None:
        self._push(f"!-o{output.number},{reason}".encode())

    def _stream(self, pin: Input, period_us: int) -> int:
        _check(period_us >= 0)
        others = [stream for stream in self._streams if stream.pin is not pin]
        if period_us:
            rate = MAX_SAMPLE_RATE
            if self._baud:
                rate = min(rate, sample_rate(self._baud, len(others) + 1))
            rate -= sum(1_000_000 // stream.period_us for stream in others)
            if rate <= 0 or len(others) == MAX_STREAMS:
                raise ToolError("0", TOO_FAST)
            shortest = -(-1_000_000 // rate)
            if period_us < shortest:
                raise ToolError(str(shortest), TOO_FAST)
            others.append(Stream(pin, period_us, self._methods.device.clock(), self._push))
        for stream in self._streams:
            if stream.pin is pin:
                stream.flush()
        self._streams = others
        return period_us


def _is_number(field: bytes) -> bool:
    return field == b"-1" or (field.isdigit() and len(field) <= 10)


def _check(in_range: bool) -> None:
    if not in_range:
        raise ToolError("A number is out of range")
