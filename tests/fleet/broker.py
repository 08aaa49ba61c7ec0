"""A real Mosquitto on loopback, and a cable to it that can hold up what it carries."""

import asyncio
import contextlib
import socket
import subprocess
import time

from tests.rig import provision
from tests.rig.ports import free_port


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        # Started by root, it would otherwise become a user who cannot read the test's files.
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        command = [provision.program("mosquitto"), "-c", self._config]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise RuntimeError(f"Mosquitto ended. To see why: mosquitto -c {self._config}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Cable:
    """Stands between one client and the broker. Clearing `open` holds what the client sends."""

    def __init__(self, broker):
        self._broker = broker
        self.open = asyncio.Event()
        self.open.set()
        self._carrying = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"mqtt://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._carrying:
            task.cancel()

    async def _accept(self, near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._broker.port)
        self._carrying.add(asyncio.create_task(self._carry(near_reader, far_writer, self.open)))
        self._carrying.add(asyncio.create_task(self._carry(far_reader, near_writer)))

    async def _carry(self, reader, writer, gate=None):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                if gate:
                    await gate.wait()
                writer.write(data)
