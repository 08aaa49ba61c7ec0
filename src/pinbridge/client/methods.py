"""The Python API's methods, written once. `Reply` is a result, or an awaitable of one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

Reply = TypeVar("Reply")
PinName = int | str
Time = str | float


class ClientMethods(ABC, Generic[Reply]):
    @abstractmethod
    def run(self, operation: str, /, **arguments: Any) -> Reply:
        """Any operation, by the name and arguments of its MCP tool."""

    def list_devices(self) -> Reply:
        return self.run("list_devices")

    def list_ports(self) -> Reply:
        return self.run("list_ports")

    def connect(self, address: str, id: str | None = None) -> Reply:
        return self.run("connect", address=address, id=id)

    def query(self, sql: str, max_rows: int | None = None) -> Reply:
        return self.run("sql_readonly_query", sql=sql, max_rows=max_rows)

    def memory_status(self) -> Reply:
        return self.run("memory_status")

    def run_script(self, code: str, timeout_s: float | None = None) -> Reply:
        return self.run("run_script", code=code, timeout_s=timeout_s)

    def job(self, id: str, action: str | None = None) -> Reply:
        return self.run("job", id=id, action=action)

    def stop_all(self) -> Reply:
        return self.run("stop_all")


class BoardMethods(Generic[Reply]):
    def __init__(self, client: ClientMethods[Reply], device: str | None) -> None:
        self.client = client
        self.device = device

    def call(self, tool: str, /, **arguments: Any) -> Reply:
        """Any tool of the board, custom ones included."""
        return self._run("call_tool", tool=tool, arguments=arguments)

    def get_info(self) -> Reply:
        return self.call("get_info")

    def gpio_write(self, pin: PinName, value: bool, *, hold: bool = False) -> Reply:
        return self.call("gpio_write", pin=pin, value=value, hold=hold)

    def gpio_read(self, pin: PinName) -> Reply:
        return self.call("gpio_read", pin=pin)

    def pwm_write(self, pin: PinName, duty: int, *, hold: bool = False) -> Reply:
        return self.call("pwm_write", pin=pin, duty=duty, hold=hold)

    def adc_read(self, pin: PinName, samples: int | None = None) -> Reply:
        return self.call("adc_read", pin=pin, samples=samples)

    def servo_write(self, pin: PinName, angle: int, *, hold: bool = False) -> Reply:
        return self.call("servo_write", pin=pin, angle=angle, hold=hold)

    def set_pin_mode(self, pin: PinName, mode: str) -> Reply:
        return self.call("set_pin_mode", pin=pin, mode=mode)

    def i2c_scan(self) -> Reply:
        return self.call("i2c_scan")

    def i2c_transfer(self, address: int, write: Sequence[int] = (), read: int = 0) -> Reply:
        return self.call("i2c_transfer", address=address, write=list(write), read=read)

    def read_log(self, since: int | None = None) -> Reply:
        return self._run("read_log", since=since)

    def record(self, pin: PinName, rate_hz: float, duration_s: float | None = None) -> Reply:
        return self._run("record", pin=pin, rate_hz=rate_hz, duration_s=duration_s)

    def history(
        self,
        resource: PinName,
        since: Time | None = None,
        until: Time | None = None,
        points: int | None = None,
        plot: bool = False,
    ) -> Reply:
        return self._run(
            "history", resource=resource, since=since, until=until, points=points, plot=plot
        )

    def disconnect(self) -> Reply:
        return self._run("disconnect")

    def _run(self, operation: str, **arguments: Any) -> Reply:
        return self.client.run(operation, device=self.device, **arguments)
