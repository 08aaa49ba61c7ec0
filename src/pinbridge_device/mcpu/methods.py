"""MCP-U's built-in methods. A board offers those that its pins can use."""

from pinbridge_device.device import Device
from pinbridge_device.inputs import ADC_INPUT, DIGITAL_INPUT, MAX_BUFFER, THRESHOLD_LOW, Input
from pinbridge_device.outputs import DIGITAL_OUTPUT, PWM_OUTPUT, SERVO_OUTPUT
from pinbridge_device.runtime import Any
from pinbridge_device.tools import HANDLER_FAILED, Param, Tool, ToolError

LINK_LEVEL = 1
_MAX_I2C_BYTES = 255
_EVENT_TYPES = ("fall", "rise", "threshold_low", "threshold_high")
_INPUTS = (DIGITAL_INPUT, ADC_INPUT)

# Name, description, parameters, and the kinds of pin that it takes. Constants cost less RAM than
# objects, so a method becomes a Tool only for as long as it is needed.
_METHODS = (
    ("get_info", "The firmware's name, version and platform", (), ()),
    ("gpio_write", "Drive a pin high or low", ("pin", "value"), (DIGITAL_OUTPUT,)),
    ("gpio_read", "Read a digital pin", ("pin",), (DIGITAL_INPUT, DIGITAL_OUTPUT)),
    ("pwm_write", "Set a pin's PWM duty", ("pin", "duty"), (PWM_OUTPUT,)),
    ("adc_read", "Read an analog pin", ("pin",), (ADC_INPUT,)),
    ("servo_write", "Move a servo", ("pin", "angle"), (SERVO_OUTPUT,)),
    ("get_pin_summary", "Statistics of a sampled pin", ("pin",), _INPUTS),
    ("get_pin_buffer", "Recent samples of a buffered pin", ("pin", "limit"), _INPUTS),
    ("get_pin_events", "Recent edges and threshold crossings", ("pin",), _INPUTS),
    ("i2c_scan", "List the I2C addresses that answer", (), ()),
    ("i2c_transfer", "Write to an I2C part, then read from it", ("address", "write", "read"), ()),
)
_RANGES = {"duty": 255, "angle": 180, "limit": None, "address": 127, "read": _MAX_I2C_BYTES}


def capabilities(pin: Input) -> dict[str, bool]:
    return {
        "summary": bool(pin.interval_ms),
        "buffer": bool(pin.ring),
        "events": bool(pin.threshold) or pin.kind == DIGITAL_INPUT,
    }


def _param(name: str) -> Param:
    if name in _RANGES:
        return Param(name, int, min=0, max=_RANGES[name], required=name not in ("limit", "read"))
    return Param(name, {"pin": int, "value": bool, "write": bytes}[name], required=name != "write")


class Methods:
    def __init__(self, device: Device) -> None:
        self.device = device

    def offered(self) -> list[str]:
        device = self.device
        names = []
        for name, _, _, kinds in _METHODS:
            if name.startswith("get_pin_"):
                useful = any(capabilities(pin)[name[8:]] for pin in device.inputs)
            elif name.startswith("i2c_"):
                useful = device.bus is not None
            else:
                useful = not kinds or any(pin.kind in kinds for pin in device.pins)
            if useful:
                names.append(name)
        return names

    def find(self, wanted: str) -> Tool | None:
        for name, description, params, _ in _METHODS:
            if name == wanted and (self.device.bus is not None or not name.startswith("i2c_")):
                writes = name.endswith("_write") or name == "i2c_transfer"
                handler = getattr(self, name)
                return Tool(name, description, handler, tuple(map(_param, params)), not writes)
        return None

    def arguments(self, tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
        """Built-in methods take a pin by name too, and ignore what they do not know."""
        known = {param.name: given.get(param.name) for param in tool.params}
        for name, _, _, kinds in _METHODS:
            if name == tool.name and known.get("pin") is not None:
                known["pin"] = self.pin(known["pin"], kinds).number
        return known

    def pin(self, key: object, kinds: tuple[str, ...] = ()) -> Any:
        pin = self.device.find_pin(key)
        if kinds and pin.kind not in kinds:
            raise ToolError(f"Wrong pin type: {pin.name} is a {pin.kind}")
        return pin

    def get_info(self) -> dict[str, Any]:
        device = self.device
        return {
            "device": device.name,
            "version": device.version,
            "platform": device.platform,
            "pin_count": len(device.pins),
            "memory_profile": "rich",
            "link": LINK_LEVEL,
            "boot": device.boot,
        }

    def gpio_write(self, pin: int, value: bool) -> dict[str, Any]:
        return self._write(pin, "value", value)

    def pwm_write(self, pin: int, duty: int) -> dict[str, Any]:
        return self._write(pin, "duty", duty)

    def servo_write(self, pin: int, angle: int) -> dict[str, Any]:
        return self._write(pin, "angle", angle)

    def gpio_read(self, pin: int) -> dict[str, Any]:
        found = self.pin(pin)
        return {"pin": pin, "name": found.name, "value": bool(found.read())}

    def adc_read(self, pin: int) -> dict[str, Any]:
        found = self.pin(pin)
        value, adc = found.read(), found.facts["adc"]
        result = {"pin": pin, "name": found.name, "value": value}
        if "ref_mv" in adc:
            result["mv"] = round(value * adc["ref_mv"] / ((1 << adc["bits"]) - 1))
        return result

    def get_pin_summary(self, pin: int) -> dict[str, Any]:
        found = self.pin(pin)
        if not found.samples:
            raise ToolError(f"{found.name} has not been sampled")
        return {
            "pin": pin,
            "name": found.name,
            "latest": found.latest,
            "min": found.lowest,
            "max": found.highest,
            "avg": round(found.total / found.samples, 2),
            "samples": found.samples,
        }

    def get_pin_buffer(self, pin: int, limit: int = MAX_BUFFER) -> dict[str, Any]:
        found = self.pin(pin)
        if not found.ring:
            return {"pin": found.name, "buffer_available": False, "reason": "Pin has no buffer"}
        values = found.newest(limit)
        return {
            "pin": found.name,
            "count": len(values),
            "values": values,
            "seq": found.seq,
            "t_ms": (found.sampled_at // 1000) & 0xFFFFFFFF,
            "interval_ms": found.interval_ms,
        }

    def get_pin_events(self, pin: int) -> dict[str, Any]:
        found = self.pin(pin)
        events = []
        for source, kind, value, t_ms, seq in self.device.events:
            if source is found:
                event = {"type": _EVENT_TYPES[kind], "value": value, "t_ms": t_ms, "seq": seq}
                if found.threshold and kind >= THRESHOLD_LOW:
                    event["threshold"] = found.threshold[kind - THRESHOLD_LOW]
                events.append(event)
        return {"pin": found.name, "events": events}

    def i2c_scan(self) -> dict[str, Any]:
        return {"addresses": self.device.bus.scan()}

    def i2c_transfer(self, address: int, write: bytes = b"", read: int = 0) -> dict[str, Any]:
        bus = self.device.bus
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

    def _write(self, pin: int, field: str, level: int) -> dict[str, Any]:
        found = self.pin(pin)
        found.write(level)
        return {"pin": pin, "name": found.name, field: level}
