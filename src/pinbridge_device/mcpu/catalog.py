"""The reply to `list_tools`, sent in pieces so that it is never whole in RAM. Loaded on demand."""

from pinbridge_device.mcpu import encode, load
from pinbridge_device.mcpu.wire import find_built_in
from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import without_defaults

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, Iterable
    from pinbridge_device.tools import Tool


def list_tools(device: Device) -> Iterable[str]:
    yield encode({"device": device.name, "version": device.version})[:-1]
    separator = ',"tools":['
    for name in load("contents", "catalog").offered(device):
        yield separator
        yield encode(_describe_tool(find_built_in(device, name, "catalog")))
        separator = ","
    for tool in device.tools:
        yield ","
        yield encode(_describe_tool(tool))
    yield '],"pins":['
    for index, pin in enumerate(device.pins):
        yield "," * bool(index) + encode(load("contents", "catalog").describe_pin(device, pin))
    yield "]}"


def _describe_tool(tool: Tool | Any) -> dict[str, Any]:
    properties, required = {}, []
    for param in tool.params:
        properties[param.name] = param.schema()
        if param.required:
            required.append(param.name)
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    entry = without_defaults(
        name=tool.name,
        inputSchema=schema,
        readOnly=tool.read_only,
        approval=tool.approval,
        polling={"enabled": True, "interval_ms": tool.poll_ms} if tool.poll_ms else None,
    )
    entry["description"] = tool.description
    return entry
