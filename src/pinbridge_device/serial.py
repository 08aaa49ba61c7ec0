"""Serving on the USB console or a UART."""

import select
import sys

from pinbridge_device.device import Device
from pinbridge_device.ports import READ_BYTES, Connection, Port
from pinbridge_device.runtime import MICROPYTHON, Any, Callable
from pinbridge_device.wire import Wire


class Serial(Port):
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
        self._stream = stream
        self._baud = baud
        self._make_wire = wire
        self._waiting = select.poll()
        self._waiting.register(stream, select.POLLIN)
        self._open: list[Connection] = []

    def open(self, device: Device, poller: Any) -> None:
        connection = Connection(self._read, self._write)
        if self._make_wire:
            connection.wire = self._make_wire(device, connection.send)
        else:
            from pinbridge_device.mcpu.wire import McpuWire

            connection.wire = McpuWire(device, connection.send, self._baud)
        poller.register(self._stream, select.POLLIN)
        self._open = [connection]
        connection.wire.start()

    def connections(self) -> list[Connection]:
        return self._open

    def close(self) -> None:
        for connection in self._open:
            connection.wire.end()
        self._open = []

    def _read(self) -> bytes:
        # A console's read(n) waits for all n bytes, and one byte is all that poll promises.
        data = b""
        while len(data) < READ_BYTES and self._waiting.poll(0):
            byte = self._stream.read(1)
            if byte == b"" and not data:
                raise EOFError("The serial port has closed")
            if not byte:
                break
            data += byte
        return data

    def _write(self, data: bytes) -> Any:
        return self._stream.write(data)


class Console(Serial):
    """Standard input and output: on a board, the USB port that carries the REPL.

    Many boards reach USB through a UART at 115200 baud. Give `baud=0` for native USB.
    """

    def __init__(self, baud: int = 115200) -> None:
        stdin: Any = sys.stdin.buffer
        super().__init__(stdin if MICROPYTHON else stdin.raw, baud)

    def _write(self, data: bytes) -> int:
        sys.stdout.buffer.write(data)
        if not MICROPYTHON:
            sys.stdout.buffer.flush()
        return len(data)  # what nobody is there to read is gone, not waiting
