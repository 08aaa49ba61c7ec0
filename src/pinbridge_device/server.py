"""The loop that serves a device, and leaves its outputs safe however it ends."""

import select
import sys
import time

from pinbridge_device.device import Device
from pinbridge_device.inputs import DIGITAL_INPUT
from pinbridge_device.ports import Port
from pinbridge_device.runtime import MICROPYTHON, Any

_BUSY_WAIT_US = 1000  # while there are edges to catch or output to send
_IDLE_WAIT_US = 1_000_000
_ASYNC_WAIT_US = 2000


class Server:
    """Serves a device inside a `with` block. With no port, it serves on the USB console."""

    def __init__(self, device: Device, *ports: Port) -> None:
        if not ports:
            from pinbridge_device.serial import Console

            ports = (Console(),)
        self._device = device
        self._ports = ports
        self._poller: Any = None
        self._congested = False
        self._longest_wait = _IDLE_WAIT_US

    def __enter__(self) -> "Server":
        self._poller = select.poll()
        if any(pin.kind == DIGITAL_INPUT for pin in self._device.inputs):
            self._longest_wait = _BUSY_WAIT_US
        try:
            for port in self._ports:
                port.open(self._device, self._poller)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *cause: object) -> None:
        self._poller = None
        self._device.safety.shut_down()
        for port in self._ports:
            port.close()

    def poll(self) -> int:
        """Do what is due, without waiting. Returns the microseconds until more is."""
        if not self._poller:
            raise RuntimeError("Use the server inside a block: with Server(device) as server")
        device = self._device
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

    async def run_async(self) -> None:
        import asyncio

        while True:
            await asyncio.sleep(min(self.poll(), _ASYNC_WAIT_US) / 1_000_000)


def serve(device: Device, *ports: Port, main: Any = None) -> None:
    """Serve until Ctrl-C. Given a coroutine as `main`, serve beside it under asyncio."""
    if not MICROPYTHON:
        _exit_cleanly_when_terminated()
    with Server(device, *ports) as server:
        if main is None:
            server.run()
        else:
            import asyncio

            async def both() -> None:
                await asyncio.gather(server.run_async(), main)

            asyncio.run(both())


def _exit_cleanly_when_terminated() -> None:
    import signal
    import threading

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
