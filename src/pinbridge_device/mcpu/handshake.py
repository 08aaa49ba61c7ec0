"""How a conversation begins: hello, the token, and agreeing on a link. Loaded on demand."""

from pinbridge_device.mcpu import encode, load
from pinbridge_device.mcpu.link import Link
from pinbridge_device.mcpu.wire import find_built_in
from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import ToolError

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, const
    from pinbridge_device.mcpu.wire import McpuWire

_LINK_LEVEL = const(1)
_NEEDS_TOKEN = const(-32001)


def prepare(device: Device) -> None:
    """Load what this board offers: a fault shows now, and with room to spare it all stays."""
    __import__("pinbridge_device.calling")
    for module in ("reader", "surrogates", "letters", "catalog"):
        load(module, "handshake")
    for name in load("contents", "handshake").offered(device):
        find_built_in(device, name, "handshake")
    for tool in device.tools:
        name = tool.name
        if name in ("list_tools", "link", "auth") or find_built_in(device, name, "handshake"):
            raise ValueError(f"{name} is a built-in method: give your tool another name")


def say_hello(wire: McpuWire) -> None:
    # The line end first keeps it apart from whatever the board printed as it booted.
    params = encode({"boot": wire.device.boot})
    wire.send(('\r\n{"jsonrpc":"2.0","method":"hello","params":' + params + "}\r\n").encode())


def answer(wire: McpuWire, method: str, params: dict[str, Any]) -> dict[str, Any]:
    """The result of `auth` or `link`. A client without the token gets nothing else."""
    if method == "auth":
        return _auth(wire, params)
    if not wire.trusted:
        raise ToolError("This board needs its token: call auth first", _NEEDS_TOKEN)
    return _link(wire, params)


def _auth(wire: McpuWire, params: dict[str, Any]) -> dict[str, bool]:
    if wire.token:
        token, given = wire.token.encode(), params.get("token")
        given = given.encode() if isinstance(given, str) else b""
        # Every byte is compared, so the time taken says nothing about where they differ.
        differs = len(given) ^ len(token)
        for index, byte in enumerate(given):
            differs |= byte ^ token[index % len(token)]
        if differs:
            wire.wrong_tokens += 1
            raise ToolError("Wrong token", _NEEDS_TOKEN)
    wire.trusted = True
    return {"ok": True}


def _link(wire: McpuWire, params: dict[str, Any]) -> dict[str, int]:
    level, watchdog_ms = params.get("level"), params.get("watchdog_ms", 0)
    if type(level) is not int or level < _LINK_LEVEL:
        raise ToolError(f"level must be an integer, at least {_LINK_LEVEL}")
    if type(watchdog_ms) is not int or watchdog_ms < 0:
        raise ToolError("watchdog_ms must be an integer, at least 0")
    wire.end()
    device = wire.device
    if "watchdog_ms" in params:
        device.safety.watchdog_us, device.safety.fed_at = watchdog_ms * 1000, device.clock()
    wire.link = Link(wire)
    device.listeners.append(wire.link)
    return {"level": _LINK_LEVEL, "boot": device.boot}
