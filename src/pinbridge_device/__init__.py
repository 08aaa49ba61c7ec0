"""Give an AI agent a board's pins and your functions as tools. For MicroPython and CPython."""

from pinbridge_device.device import Device
from pinbridge_device.server import Server, serve
from pinbridge_device.tools import Param, ToolError

__all__ = ("Device", "Param", "Server", "ToolError", "serve")
