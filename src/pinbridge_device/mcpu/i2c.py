"""The built-in methods of a board with an I2C bus. Loaded on demand."""

from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import HANDLER_FAILED, Param, Tool, ToolError

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, const

_MAX_BYTES = const(255)


def find(device: Device, name: str) -> Tool | None:
    bus = device.bus
    if bus is None or name not in ("i2c_scan", "i2c_transfer"):
        return None
    if name == "i2c_scan":
        description = "List the I2C addresses that answer"
        return Tool(name, description, lambda: {"addresses": bus.scan()}, (), True)
    params = (
        Param("address", int, min=0, max=127),
        Param("write", bytes, required=False),
        Param("read", int, min=0, max=_MAX_BYTES, required=False),
    )
    description = "Write to an I2C part, then read from it"
    return Tool(name, description, lambda **given: _transfer(bus, **given), params)


def _transfer(bus: Any, address: int, write: bytes = b"", read: int = 0) -> dict[str, Any]:
    try:
        if read and 1 <= len(write) <= 2:
            # The one call that makes a repeated start on every port.
            register = int.from_bytes(write, "big")
            data = bus.readfrom_mem(address, register, read, addrsize=8 * len(write))
        else:
            if (write or not read) and bus.writeto(address, write) < len(write):
                raise OSError("a byte was refused")
            data = bus.readfrom(address, read) if read else b""
    except OSError as error:
        failure = f"No answer from I2C address {hex(address)}: {error}"
    else:
        return {"data": list(data)}
    raise ToolError(failure, HANDLER_FAILED)
