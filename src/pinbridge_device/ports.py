"""What the server reads and writes: never waiting, so that the safety timers keep running."""

from pinbridge_device.device import Device
from pinbridge_device.runtime import Any, Callable
from pinbridge_device.wire import Wire

READ_BYTES = 128
MAX_BACKLOG = 1024  # past this, requests wait and pushes are dropped


class Port:
    def open(self, device: Device, poller: Any) -> None:
        """Start serving. Register with `poller` whatever should wake the server."""
        raise NotImplementedError

    def connections(self) -> "list[Connection]":
        """The conversations to serve on this turn."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class Connection:
    """A wire on a byte stream, with the output that the stream has not yet taken."""

    def __init__(self, read: Callable[[], bytes], write: Callable[[bytes], int | None]) -> None:
        self.wire: Wire
        self.backlog = 0
        self._unread = b""
        self._read = read
        self._write = write
        self._outbox: list[bytes] = []

    def send(self, data: bytes) -> None:
        self._outbox.append(data)
        self.backlog += len(data)
        self._flush()

    def poll(self) -> None:
        self._flush()
        if not self.wire.congested and not self._unread:
            self._unread = self._read()
        # A line at a time, or a handful of short requests could queue more replies than fit in RAM.
        while self._unread and not self.wire.congested:
            end = self._unread.find(b"\n") + 1 or len(self._unread)
            line, self._unread = self._unread[:end], self._unread[end:]
            self.wire.receive(line)

    def _flush(self) -> None:
        outbox = self._outbox
        while outbox:
            taken = self._write(outbox[0]) or 0
            self.backlog -= taken
            if taken < len(outbox[0]):
                outbox[0] = outbox[0][taken:]
                break
            outbox.pop(0)
        self.wire.congested = self.backlog > MAX_BACKLOG
