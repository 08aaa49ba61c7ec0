"""The loop that serves a device, and leaves its outputs safe however it ends."""

import time

from pinbridge_device.runtime import MICROPYTHON, collect_early, select, unload

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, Coroutine, Port, Wire, const

READ_BYTES = const(128)
_MAX_BACKLOG = const(1024)  # past this, requests wait and pushes are dropped
_ROOM_TO_SERVE = const(12_000)  # bytes
_BUSY_WAIT_US = const(1000)  # while there are edges to catch or output to send
_IDLE_WAIT_US = const(1_000_000)


class Connection:
    """A wire on a byte stream, with the output that the stream has not yet taken."""

    wire: Wire
    _read: Any  # () -> the bytes that are waiting
    _write: Any  # (bytes) -> how many were taken

    def __init__(self) -> None:
        self.backlog = 0
        self._unread = b""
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
            try:
                self.wire.receive(line)
            except MemoryError:
                # Replies that the port has not taken fill the heap. Losing them lets serving go on.
                self._outbox.clear()
                self.backlog = 0
                self.send(b"\n")

    def _flush(self) -> None:
        outbox = self._outbox
        while outbox:
            taken = self._write(outbox[0]) or 0
            self.backlog -= taken
            if taken < len(outbox[0]):
                outbox[0] = outbox[0][taken:]
                break
            outbox.pop(0)
        self.wire.congested = self.backlog > _MAX_BACKLOG


class Server:
    """Serves a device inside a `with` block. With no port, it serves on the USB console."""

    def __init__(self, device: Device, *ports: Port) -> None:
        if not ports:
            from pinbridge_device.serial import Console

            ports = (Console(),)
        self.device = device
        self._ports = ports
        self._poller: Any = None
        self._congested = False
        self._longest_wait = _IDLE_WAIT_US

    def __enter__(self) -> "Server":
        if MICROPYTHON:
            unload("pinbridge_device", "declare")
            unload("pinbridge_device", "hardware")
        self._poller = select.poll()
        for pin in self.device.inputs:
            if pin.kind == "digital_input":
                self._longest_wait = _BUSY_WAIT_US
        try:
            for port in self._ports:
                port.open(self.device, self._poller)
        except BaseException:
            self.__exit__()
            raise
        collect_early(_ROOM_TO_SERVE)
        return self

    def __exit__(self, *cause: object) -> None:
        self._poller = None
        self.device.safety.shut_down()
        for port in self._ports:
            port.close()

    def poll(self) -> int:
        """Do what is due, without waiting. Returns the microseconds until more is."""
        if not self._poller:
            raise RuntimeError("Use the server inside a block: with Server(device) as server")
        device = self.device
        now = device.clock()
        device.watch_edges(now)
        due = min(device.update(now), now + self._longest_wait)
        self._congested = False
        for port in self._ports:
            for connection in port.connections():
                connection.poll()
                due = min(due, connection.wire.update(device.clock()))
                if connection.backlog:
                    due = min(due, now + _BUSY_WAIT_US)
                    self._congested = self._congested or connection.wire.congested
        now = device.clock()
        return max(0, min(due, device.safety.check(now)) - now)

    def run(self) -> None:
        while True:
            wait_us = self.poll()
            if wait_us < 1000 or self._congested:
                # Too short for poll to time; or input that must wait would wake it at once.
                time.sleep(wait_us / 1_000_000)
            else:
                self._poller.poll(wait_us // 1000)

    def run_async(self) -> Coroutine[Any, Any, None]:
        from pinbridge_device.background import keep_polling

        return keep_polling(self)


def serve(device: Device, *ports: Port, main: Any = None) -> None:
    """Serve until Ctrl-C. Given a coroutine as `main`, serve beside it under asyncio."""
    if not MICROPYTHON:
        from pinbridge_device.signals import exit_on_sigterm

        exit_on_sigterm()
    with Server(device, *ports) as server:
        if main is None:
            server.run()
        else:
            from pinbridge_device.background import run_beside

            run_beside(server, main)
