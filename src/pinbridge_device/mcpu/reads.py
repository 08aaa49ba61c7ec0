"""The built-in methods that describe the board, or read a pin now. Loaded on demand."""

from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import Param, Tool

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, const

_LINK_LEVEL = const(1)


def find(device: Device, name: str) -> Tool | None:
    def get_info() -> dict[str, Any]:
        return {
            "device": device.name,
            "version": device.version,
            "platform": device.platform,
            "pin_count": len(device.pins),
            "memory_profile": "rich",
            "link": _LINK_LEVEL,
            "boot": device.boot,
        }

    def gpio_read(pin: int) -> dict[str, Any]:
        found = device.find_pin(pin, "digital_input", "digital_output")
        return {"pin": pin, "name": found.name, "value": bool(found.read())}

    def adc_read(pin: int) -> dict[str, Any]:
        found = device.find_pin(pin, "adc_input")
        value, adc = found.read(), found.facts["adc"]
        result = {"pin": pin, "name": found.name, "value": value}
        if "ref_mv" in adc:
            result["mv"] = round(value * adc["ref_mv"] / ((1 << adc["bits"]) - 1))
        return result

    if name == "get_info":
        return Tool(name, "The firmware's name, version and platform", get_info, (), True)
    if name == "gpio_read":
        return Tool(name, "Read a digital pin", gpio_read, (Param("pin", int),), True)
    if name == "adc_read":
        return Tool(name, "Read an analog pin", adc_read, (Param("pin", int),), True)
    return None
