"""The registry of a board's pins and tools. It knows nothing of any wire."""

import struct
import time

from pinbridge_device.runtime import MICROPYTHON, NEVER
from pinbridge_device.tools import ToolError

if not MICROPYTHON:
    from pinbridge_device.declare import Declarations
    from pinbridge_device.interfaces import Any, Kind, const
    from pinbridge_device.pins import Input
    from pinbridge_device.tools import Tool
else:
    Declarations = object  # type: ignore[assignment, misc]

EVENT = const("<HBqI")  # pin, kind, value, board time
_EVENT_BYTES = const(15)
_MAX_EVENTS = const(16)
_SLEEP_STEP_US = const(1000)


class Device(Declarations):
    """Pins go through `machine`, unless you give them a `write` or `read` function."""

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

    def find_pin(self, key: object, *kinds: Kind) -> Any:
        """The pin with this name or number. It must be of one of `kinds`, if any are given."""
        for pin in self.pins:
            if pin.name == key or (type(key) is int and pin.number == key):
                if kinds and pin.kind not in kinds:
                    raise ToolError(f"Wrong pin type: {pin.name} is a {pin.kind}")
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
        from pinbridge_device.calling import call_tool

        return call_tool(self, tool, arguments, unheld)

    def update(self, now: int) -> int:
        """Take the samples and run the timers that are due. Returns when the next one is."""
        due = self._sample(now)
        for timer in self.timers:
            if now >= timer[0]:
                timer[0] = (now // timer[1] + 1) * timer[1]
                timer[2]()
            due = min(due, timer[0])
        return due

    def watch_edges(self, now: int) -> None:
        for pin in self.inputs:
            if pin.kind == "digital_input":
                level = pin.edge(now)
                if level is not None:
                    self._event(pin, level, level, now)  # a fall is kind 0, and a rise 1

    def _sample(self, now: int) -> int:
        due = NEVER
        for pin in self.sampled:
            if now >= pin.due:
                kind = pin.sample(now)
                if kind is not None:
                    self._event(pin, kind, pin.latest, now)
            due = min(due, pin.due)
        return due

    def _event(self, pin: Input, kind: int, value: int, now: int) -> None:
        t_ms = (now // 1000) & 0xFFFFFFFF
        kept = self.events[(1 - _MAX_EVENTS) * _EVENT_BYTES :]
        self.events = kept + struct.pack(EVENT, pin.number, kind, value, t_ms)
        self.event_count += 1
        for listener in self.listeners:
            listener.event(pin, kind, value, t_ms, self.event_count)


def _declaration(device: Device, name: str) -> Any:
    """Inheriting these methods would keep them in RAM for good, so each is looked up when used."""
    from pinbridge_device.declare import Declarations

    method = getattr(Declarations, name)
    return lambda *arguments, **options: method(device, *arguments, **options)


def _set_up(device: Device, *arguments: Any, **options: Any) -> None:
    _declaration(device, "__init__")(*arguments, **options)


if MICROPYTHON:
    Device.__init__ = _set_up  # type: ignore[assignment, method-assign]
    Device.__getattr__ = _declaration  # type: ignore[attr-defined]
