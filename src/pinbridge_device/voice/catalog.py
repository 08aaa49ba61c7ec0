"""The registry's tools as emMCP describes them: properties with a description and a type."""

from pinbridge_device.tools import Param, Tool
from pinbridge_device.voice.messages import dumps, encode, members

RUN = "run"


def needs_run(tool: Tool) -> bool:
    """A call with no arguments is a query, so such a tool needs one that says to act."""
    return not tool.read_only and not tool.params


def registration(tools: list[Tool]) -> bytes:
    listed = ",".join(_entry(tool) for tool in tools)
    return encode("mcp-tool", "MCP", ("data", '{"tools":[' + listed + "]}"))


def _entry(tool: Tool) -> str:
    properties = [(param.name, _describe(param)) for param in tool.params]
    if needs_run(tool):
        properties.append((RUN, _property("true runs it", "boolean")))
    elif not properties:
        properties.append(("value", _property("", "null")))  # emMCP's mark of a read-only value
    schema = [("properties", members(properties))]
    required = [param.name for param in tool.params if param.required]
    if len(required) < len(tool.params):
        schema.append(("required", dumps(required)))
    named = [("name", dumps(tool.name)), ("description", dumps(tool.description))]
    return members(named + [("inputSchema", members(schema))])  # noqa: RUF005


def _describe(param: Param) -> str:
    schema = param.schema()
    rules = schema.get("items", schema)
    words = [schema.get("description"), schema.get("unit")]
    if "items" in schema:
        words.append("each of type " + rules["type"])
    if "minimum" in rules:
        words.append(f"at least {rules['minimum']}")
    if "maximum" in rules:
        words.append(f"at most {rules['maximum']}")
    if "enum" in rules:
        words.append("one of " + dumps(rules["enum"]))
    kind = "number" if schema["type"] == "integer" else schema["type"]
    return _property(", ".join(word for word in words if word), kind)


def _property(description: str, kind: str) -> str:
    return members([("description", dumps(description)), ("type", dumps(kind))])
