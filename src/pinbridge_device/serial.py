"""Serving on the USB console or a UART."""

import sys

from pinbridge_device.runtime import MICROPYTHON, select
from pinbridge_device.server import READ_BYTES, Connection

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, Callable, Wire


class Serial(Connection):
    """A `machine.UART`, or on CPython an open pyserial port or unbuffered file.

    `baud` is the rate at which you opened it. `wire` makes another protocol than MCP-U from the
    device and a function that sends.
    """

    def __init__(
        self,
        stream: Any,
        baud: int = 115200,
        wire: Callable[[Device, Callable[[bytes], object]], Wire] | None = None,
    ) -> None:
        self.stream = stream
        self.baud = baud
        self._make_wire = wire
        self._poller = select.poll()
        self._poller.register(stream, select.POLLIN)
        self._open: tuple[Connection, ...] = ()

    def open(self, device: Device, poller: Any) -> None:
        Connection.__init__(self)
        if self._make_wire:
            self.wire = self._make_wire(device, self.send)
        else:
            from pinbridge_device.mcpu.wire import McpuWire

            self.wire = McpuWire(device, self.send, self.baud)
        poller.register(self.stream, select.POLLIN)
        self._open = (self,)
        self.wire.start()

    def connections(self) -> tuple[Connection, ...]:
        return self._open

    def close(self) -> None:
        if self._open:
            self.wire.end()
        self._open = ()

    def _read(self) -> bytes:
        # A console's read(n) waits for all n bytes, and one byte is all that poll promises.
        data = b""
        while len(data) < READ_BYTES and self._poller.poll(0):
            byte = self.stream.read(1)
            if byte == b"" and not data:
                raise EOFError("The serial port has closed")
            if not byte:
                break
            data += byte
        return data

    def _write(self, data: bytes) -> Any:
        return self.stream.write(data)


class Console(Serial):
    """Standard input and output: on a board, the USB port that carries the REPL.

    Many boards reach USB through a UART at 115200 baud. Give `baud=0` for native USB.
    """

    def __init__(self, baud: int = 115200) -> None:
        stdin: Any = sys.stdin.buffer
        super().__init__(stdin if MICROPYTHON else stdin.raw, baud)
        self._room: Any = None
        if sys.platform == "rp2":
            # To a host that has stopped reading, each write would hold up the watchdog for 0.5 s.
            self._room = select.poll()
            self._room.register(sys.stdout, select.POLLOUT)

    def _write(self, data: bytes) -> int:
        if self._room and not self._room.poll(0):
            return 0
        sys.stdout.buffer.write(data)
        if not MICROPYTHON:
            sys.stdout.buffer.flush()
        return len(data)  # what nobody is there to read is gone, not waiting
