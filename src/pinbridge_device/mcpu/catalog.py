"""The reply to `list_tools`, written a piece at a time so that it is never whole in RAM."""

from pinbridge_device.inputs import Input
from pinbridge_device.mcpu.methods import Methods, capabilities
from pinbridge_device.outputs import Output
from pinbridge_device.runtime import Any, Callable
from pinbridge_device.text import encode
from pinbridge_device.tools import Tool, without_defaults


def write_catalog(methods: Methods, write: Callable[[bytes], object]) -> None:
    device = methods.device
    write(encode({"device": device.name, "version": device.version})[:-1] + b',"tools":[')
    for index, name in enumerate(methods.offered() + [tool.name for tool in device.tools]):
        tool: Any = device.find_tool(name) or methods.find(name)
        write(b"," * bool(index) + encode(_describe_tool(tool)))
    write(b'],"pins":[')
    for index, pin in enumerate(device.pins):
        write(b"," * bool(index) + encode(_describe_pin(pin)))
    write(b"]}")


def _describe_tool(tool: Tool) -> dict[str, Any]:
    entry = without_defaults(
        name=tool.name,
        inputSchema=tool.schema(),
        readOnly=tool.read_only,
        approval=tool.approval,
        polling={"enabled": True, "interval_ms": tool.poll_ms} if tool.poll_ms else None,
    )
    entry["description"] = tool.description
    return entry


def _describe_pin(pin: Input | Output) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "pin": pin.number,
        "name": pin.name,
        "type": pin.kind,
        "description": pin.description,
    }
    if isinstance(pin, Output):
        entry.update(without_defaults(limits=pin.limits))
        return entry
    entry.update(pin.facts)
    able = capabilities(pin)
    if any(able.values()):
        entry["capabilities"] = able
    if pin.interval_ms:
        size = len(pin.ring) or None
        entry["sampling"] = without_defaults(interval_ms=pin.interval_ms, buffer_size=size)
    return entry
