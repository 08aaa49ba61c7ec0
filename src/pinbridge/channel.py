"""The local channel between the hub and its clients: JSON lines, after one greeting.

On POSIX it is a socket in a folder that only the user can enter. Windows has no such socket in
Python, so there it is a loopback port. Either way the greeting holds a secret from that folder.
"""

import json
import socket
from pathlib import Path
from typing import Any, NamedTuple

from pinbridge.folders import runtime_folder

MAX_REQUEST_BYTES = 4 * 1024 * 1024
ALREADY_RUNNING = 3  # the exit code of a hub that found another
# Starts a line with which the hub tells a client what to pass on to the next hub.
RESUME_MARK = b"#"


class Endpoint(NamedTuple):
    where: str | int  # a socket's path, or a loopback port
    secret: str

    def connect(self, timeout_s: float) -> socket.socket:
        if isinstance(self.where, int):
            connection = socket.create_connection(("127.0.0.1", self.where), timeout_s)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
        connection = socket.socket(getattr(socket, "AF_UNIX"))  # noqa: B009
        try:
            connection.settimeout(timeout_s)
            connection.connect(self.where)
        except OSError:
            connection.close()
            raise
        return connection


def endpoint_file() -> Path:
    return runtime_folder() / "hub.json"


def read_endpoint() -> Endpoint | None:
    try:
        return Endpoint(**json.loads(endpoint_file().read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def encode(message: Any) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
