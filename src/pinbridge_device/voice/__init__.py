"""Serves a device's tools to an AI voice module, over the emMCP protocol."""

from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.voice.commands import Commands
from pinbridge_device.voice.wire import EVENTS, VoiceWire

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, Callable

MAX_VOLUME = 100
MAX_WAKE_S = 255
MIN_BAUD, MAX_BAUD = 300, 2_000_000


class Voice:
    """The module's events and commands. Serve with `Serial(uart, wire=voice.wire)`.

    No command waits: each is sent by the server, and an answer goes to your function.
    """

    def __init__(self) -> None:
        self._listeners: dict[str, Callable[[str], object]] = {}
        self._queries: dict[str, Callable[[], Any]] = {}
        self._commands = Commands()

    def wire(self, device: Device, send: Callable[[bytes], object]) -> VoiceWire:
        for name in self._queries:
            if not device.find_tool(name):
                raise ValueError(f"There is a query for {name}, but no such tool")
        return VoiceWire(device, send, self._listeners, self._queries, self._commands)

    def on(self, event: str) -> Callable[[Any], Any]:
        """Name the function for an event, such as "wake" or "subtitle". It gets the text."""
        if event not in EVENTS:
            raise ValueError(f"Unknown event {event}; use one of {EVENTS}")
        return _stores_in(self._listeners, event)

    def query(self, tool: str) -> Callable[[Any], Any]:
        """Name the function that reports a tool's state, when it is called with no arguments."""
        return _stores_in(self._queries, tool)

    def wake_up(self, seconds: int) -> None:
        self._commands.add("wake-up", _within("seconds", seconds, 0, MAX_WAKE_S))

    def set_volume(self, volume: int) -> None:
        self._commands.add("volume-set", _within("volume", volume, 0, MAX_VOLUME))

    def check_volume(self, then: Callable[[Any], object]) -> None:
        """`then` gets the volume, or None if the module has not told it within 4 s."""
        self._commands.add("volume-check", None, then)

    def set_baud(self, baud: int, then: Callable[[Any], object]) -> None:
        """`then` gets True if the module agreed, and should then change your UART's rate."""
        self._commands.add("baudrate-set", _within("baud", baud, MIN_BAUD, MAX_BAUD), then)


def _stores_in(table: dict[str, Any], key: str) -> Callable[[Any], Any]:
    def store(function: Any) -> Any:
        table[key] = function
        return function

    return store


def _within(name: str, value: int, lowest: int, highest: int) -> int:
    if type(value) is not int or not lowest <= value <= highest:
        raise ValueError(f"{name} must be a whole number from {lowest} to {highest}")
    return value
