"""The registry of a board's pins and tools. It knows nothing of any wire."""

import os
import sys
import time

from pinbridge_device.inputs import ADC_INPUT, DIGITAL_INPUT, Input
from pinbridge_device.outputs import DIGITAL_OUTPUT, PWM_OUTPUT, SERVO_OUTPUT, Output
from pinbridge_device.runtime import MICROPYTHON, NEVER, Any, Callable, start_clock
from pinbridge_device.safety import Safety
from pinbridge_device.tools import Param, Tool, ToolError, as_tool_error, check_result

MAX_PINS = 64
MAX_TOOLS = 64
MAX_EVENTS = 16
# A sample frame has 12 bits for a pin's number, and 12 for each value.
MAX_PIN_NUMBER = 4095
MAX_ADC_BITS = 12
_SLEEP_STEP_US = 1000


class Listener:
    """Hears what the board notices by itself."""

    def event(self, pin: Input, kind: int, value: int, t_ms: int, seq: int) -> None:
        """An input made an edge or crossed a threshold."""

    def made_safe(self, output: Output, reason: int) -> None:
        """The watchdog or a time limit ended an output."""

    def update(self, now: int) -> object:
        """Time is passing inside a tool."""


class Device:
    """Pins go through `machine`, unless you give them a `write` or `read` function."""

    def __init__(
        self,
        name: str,
        version: str = "1.0.0",
        *,
        platform: str = sys.platform,
        clock: Callable[[], int] | None = None,
    ) -> None:
        self.name = name
        self.version = version
        self.platform = platform
        self.clock = clock or start_clock()  # microseconds
        self.boot = int.from_bytes(os.urandom(4), "big") >> 2
        self.pins: list[Input | Output] = []
        self.inputs: list[Input] = []
        self.tools: list[Tool] = []
        self.bus: Any = None
        self.safety = Safety(self._made_safe)
        self.listeners: list[Listener] = []
        self.events: list[tuple[Input, int, int, int, int]] = []
        self.locked = False
        self._timers: list[list[Any]] = []

    def digital_output(self, pin: int, name: str, description: str = "", **options: Any) -> Output:
        """Options: safe, max_on_ms, approval, write."""
        return self._output(DIGITAL_OUTPUT, pin, name, description, options)

    def pwm_output(self, pin: int, name: str, description: str = "", **options: Any) -> Output:
        """Options: min, max, safe, max_on_ms, approval, frequency, write."""
        return self._output(PWM_OUTPUT, pin, name, description, options)

    def servo_output(self, pin: int, name: str, description: str = "", **options: Any) -> Output:
        """Options: min, max, safe, max_on_ms, approval, pulse_us, write."""
        return self._output(SERVO_OUTPUT, pin, name, description, options)

    def digital_input(self, pin: int, name: str, description: str = "", **options: Any) -> Input:
        """Options: pull ("up" or "down"), debounce_ms, interval_ms, buffer, read."""
        read, pull = options.pop("read", None), options.pop("pull", None)
        self._admit(pin, name)
        made = Input(DIGITAL_INPUT, pin, name, description, **options)
        made.read = (lambda: 1 if read() else 0) if read else _hardware().digital_reader(pin, pull)
        return self._input(made)

    def adc_input(self, pin: int, name: str, description: str = "", **options: Any) -> Input:
        """Options: interval_ms, buffer, threshold, unit, scale, offset, ref_mv, bits, read."""
        read, bits = options.pop("read", None), options.pop("bits", 12)
        ref_mv = options.pop("ref_mv", None if read else 3300)
        self._admit(pin, name)
        if not 1 <= bits <= MAX_ADC_BITS:
            raise ValueError(f"{name}: {MAX_ADC_BITS} bits at most; read a wider ADC in a tool")
        made = Input(ADC_INPUT, pin, name, description, **options)
        made.facts["adc"] = {"bits": bits, "ref_mv": ref_mv} if ref_mv else {"bits": bits}
        made.read = read or _hardware().analog_reader(pin, bits, ref_mv)
        return self._input(made)

    def i2c(self, bus: Any) -> None:
        """Offer `i2c_scan` and `i2c_transfer` on a `machine.I2C`."""
        self._check_open()
        self.bus = bus

    def tool(
        self, description: str, *params: Param, name: str = "", **options: Any
    ) -> Callable[[Any], Any]:
        """Make a function a tool. Options: read_only, approval, poll_ms."""
        if not isinstance(description, str):
            raise TypeError('A tool needs a description: @device.tool("What it does")')

        def register(handler: Any) -> Any:
            tool = Tool(name or handler.__name__, description, handler, params, **options)
            self._check_open(len(self.tools) >= MAX_TOOLS)
            if self.find_tool(tool.name):
                raise ValueError(f"There is already a tool named {tool.name}")
            self.tools.append(tool)
            return handler

        return register

    def every(self, interval_ms: int) -> Callable[[Any], Any]:
        """Run a function on a steady period while the board serves."""
        if interval_ms <= 0:
            raise ValueError("interval_ms must be above 0")

        def register(work: Any) -> Any:
            self._timers.append([0, int(interval_ms * 1000), work])
            return work

        return register

    def on_stop(self, handler: Any) -> Any:
        """Name the function that ends whatever your tools started."""
        self.safety.stop_handler = handler
        return handler

    def millis(self) -> int:
        return (self.clock() // 1000) & 0xFFFFFFFF

    def sleep(self, seconds: float) -> None:
        """Wait inside a tool, while sampling, streams and time limits carry on."""
        now = self.clock()
        end = now + int(seconds * 1_000_000)
        while now < end:
            time.sleep(min(end - now, _SLEEP_STEP_US) / 1_000_000)
            now = self.clock()
            self._sample(now)
            self.watch_edges(now)
            self.safety.check(now, watchdog=False)
            for listener in self.listeners:
                listener.update(now)

    def find_pin(self, key: object) -> Input | Output:
        for pin in self.pins:
            if pin.name == key or (type(key) is int and pin.number == key):
                return pin
        raise ToolError(f"Unknown pin {key}")

    def find_tool(self, name: str) -> Tool | None:
        for tool in self.tools:
            if tool.name == name:
                return tool
        return None

    def call(self, tool: Tool, arguments: dict[str, Any], unheld: bool = False) -> Any:
        """Check the arguments and run the tool. Any failure is a `ToolError`.

        The watchdog ends what an `unheld` call started.
        """
        arguments = tool.check(arguments)
        safety = self.safety
        if not unheld:
            safety.unheld_tools.discard(tool.name)
        elif not tool.read_only and tool in self.tools:
            safety.unheld_tools.add(tool.name)
        writes = [output.writes for output in safety.outputs] if unheld else []
        started = self.clock()
        try:
            result = tool.handler(**arguments)
            if hasattr(result, "send"):
                result.close()
                raise TypeError("a tool cannot be async; let it call asyncio.create_task instead")
            check_result(result)
            return result
        except Exception as error:
            failure = as_tool_error(error)
        finally:
            if tool in self.tools:
                safety.fed_at += self.clock() - started
            for index, before in enumerate(writes):
                if safety.outputs[index].writes != before:
                    safety.outputs[index].unheld = True
        raise failure

    def update(self, now: int) -> int:
        """Take the samples and run the timers that are due. Returns when the next one is."""
        due = self._sample(now)
        for timer in self._timers:
            if now >= timer[0]:
                timer[0] = (now // timer[1] + 1) * timer[1]
                timer[2]()
            due = min(due, timer[0])
        return due

    def watch_edges(self, now: int) -> None:
        for pin in self.inputs:
            if pin.kind == DIGITAL_INPUT:
                kind = pin.edge(now)
                if kind is not None:
                    self._event(pin, kind, kind, now)

    def _sample(self, now: int) -> int:
        due = NEVER
        for pin in self.inputs:
            if now >= pin.due:
                kind = pin.sample(now)
                if kind is not None:
                    self._event(pin, kind, pin.latest, now)
            due = min(due, pin.due)
        return due

    def _event(self, pin: Input, kind: int, value: int, now: int) -> None:
        seq = self.events[-1][4] + 1 if self.events else 1
        event = (pin, kind, value, (now // 1000) & 0xFFFFFFFF, seq)
        if len(self.events) == MAX_EVENTS:
            self.events.pop(0)
        self.events.append(event)
        for listener in self.listeners:
            listener.event(*event)

    def _made_safe(self, output: Output, reason: int) -> None:
        for listener in self.listeners:
            listener.made_safe(output, reason)

    def _output(
        self, kind: str, pin: int, name: str, description: str, options: dict[str, Any]
    ) -> Output:
        write = options.pop("write", None)
        wiring = {key: options.pop(key) for key in ("frequency", "pulse_us") if key in options}
        self._admit(pin, name)
        made = Output(self.clock, kind, pin, name, description, **options)
        made.drive = write or _hardware().writer(kind, pin, made.level, **wiring)
        if made.level is not None:
            made.write(made.level)
        self.pins.append(made)
        self.safety.outputs.append(made)
        return made

    def _input(self, made: Input) -> Input:
        self.pins.append(made)
        self.inputs.append(made)
        return made

    def _admit(self, number: int, name: str) -> None:
        self._check_open(len(self.pins) >= MAX_PINS)
        if type(number) is not int or not 0 <= number <= MAX_PIN_NUMBER:
            raise ValueError(f"{name}: a pin is a number from 0 to {MAX_PIN_NUMBER}")
        for pin in self.pins:
            if pin.number == number or pin.name == name:
                raise ValueError(f"{name} on pin {number} clashes with {pin.name} on {pin.number}")

    def _check_open(self, full: bool = False) -> None:
        if self.locked:
            raise RuntimeError("Add pins and tools before the device starts serving")
        if full:
            raise RuntimeError(f"A device holds up to {MAX_PINS} pins and {MAX_TOOLS} tools")


def _hardware() -> Any:
    if not MICROPYTHON:
        raise RuntimeError("CPython has no machine module: give the pin a write= or read= function")
    from pinbridge_device import hardware

    return hardware
