"""What the benchmarks share: a bare MCP client, timing, and tables."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pinbridge.client.attach import ask_running_hub

PINBRIDGE = [sys.executable, "-m", "pinbridge"]


class StdioClient:
    """JSON lines and nothing else, so that the time measured is the server's."""

    def __init__(self, command: Sequence[str | Path], env: dict[str, str] | None = None) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **(env or {})},
        )
        self.initialize(self._write_to_pipe, self.process.stdout.readline)
        self.start_s = time.perf_counter() - began

    def initialize(self, write: Callable[[bytes], None], read: Callable[[], bytes]) -> None:
        self._write, self._read, self._last_id = write, read, 0
        client = {"name": "benchmark", "version": "1"}
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        self.request("initialize", greeting)
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        self._write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _write_to_pipe(self, line: bytes) -> None:
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def start(self, method: str, params: dict[str, Any]) -> int:
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, "params": params})
        return self._last_id

    def wait_for(self, request_id: int) -> Any:
        while (reply := json.loads(self._read())).get("id") != request_id:
            pass
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def request(self, method: str, params: dict[str, Any]) -> Any:
        return self.wait_for(self.start(method, params))

    def call(self, tool: str, /, **arguments: Any) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise RuntimeError(text)
        return json.loads(text)

    def __enter__(self) -> "StdioClient":
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            pass


@contextlib.contextmanager
def fresh_home() -> Iterator[Path]:
    """A Pinbridge home of its own, whose hub ends with it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PINBRIDGE_HOME"] = folder
        # Users run compiled bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        try:
            yield Path(folder)
        finally:
            ask_running_hub("shutdown")


def times_ms(action: Callable[[], object], count: int, warm_up: int = 5) -> list[float]:
    times = []
    for _ in range(warm_up + count):
        began = time.perf_counter()
        action()
        times.append((time.perf_counter() - began) * 1000)
    return times[warm_up:]


def median_ms(action: Callable[[], object], count: int, warm_up: int = 5) -> float:
    return statistics.median(times_ms(action, count, warm_up))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
