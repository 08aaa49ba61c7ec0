"""Running, and talking to, boards that are not the reference device."""

import os
import select
import time
from contextlib import contextmanager

from pinbridge_device.mcpu.wire import McpuWire
from tests.conformance.client import Client
from tests.device.stepped import ROOT, launch

# Stand-ins for the board's WiFi and settings, and a listener that stays on this machine.
ON_LOOPBACK = """
import sys
from pinbridge_device import tcp

class settings:
    SSID, PASSWORD, TOKEN, PORT = "home", "password", "open-sesame", int(sys.argv[1])

class network:
    STA_IF = 0
    class WLAN:
        __init__ = active = connect = lambda *_: None
        isconnected = lambda _: True
        ifconfig = lambda _: ("127.0.0.1",)

sys.modules.update(settings=settings, network=network)
Listener = tcp.Tcp
tcp.Tcp = lambda port, token: Listener(port, token=token, host="127.0.0.1")
"""


def example(name):
    return (ROOT / "examples" / "micropython" / name).read_text()


class Descriptors:
    """A board in real time at the far end of a pipe, a socket or a terminal."""

    now = staticmethod(time.monotonic)

    def __init__(self, reader, writer=None):
        self._reader, self._writer = reader, writer or reader

    def send(self, data):
        os.write(self._writer, data)

    def run(self, seconds):
        if not select.select([self._reader], [], [], seconds)[0]:
            return b""
        data = os.read(self._reader, 1 << 16)
        assert data, "The board hung up"
        return data


@contextmanager
def running(interpreter, code, *arguments, **options):
    with launch(interpreter, code, *arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def console_client(process):
    client = Client(Descriptors(process.stdout.fileno(), process.stdin.fileno()))
    client.hello()
    return client


class InProcess:
    """A board in this process, on a clock that moves as the client waits."""

    def __init__(self, clock):
        self.now = self.clock = clock
        self.sent = bytearray()
        self.send = None

    def run(self, seconds):
        self.clock.now += seconds
        data = bytes(self.sent)
        self.sent.clear()
        return data


def wire_client(device, clock, **options):
    target = InProcess(clock)
    target.send = McpuWire(device, target.sent.extend, **options).receive
    return Client(target)
