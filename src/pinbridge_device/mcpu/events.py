"""The built-in method that gives the events that the board has kept. Loaded on demand."""

import struct

from pinbridge_device.device import EVENT
from pinbridge_device.mcpu import encode, make_room
from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import Param, Tool

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Iterable, const

_THRESHOLD_LOW = const(2)


def find(device: Device, name: str) -> Tool:
    def get_pin_events(pin: int) -> Iterable[str]:
        found = device.find_pin(pin, "digital_input", "adc_input")
        make_room("events")
        size = struct.calcsize(EVENT)
        seq = device.event_count - len(device.events) // size
        yield '{"pin":' + encode(found.name) + ',"events":['
        separator = ""
        for at in range(0, len(device.events), size):
            source, kind, value, t_ms = struct.unpack_from(EVENT, device.events, at)
            seq += 1
            if source == pin:
                named = ("fall", "rise", "threshold_low", "threshold_high")[kind]
                event = {"type": named, "value": value, "t_ms": t_ms, "seq": seq}
                if kind >= _THRESHOLD_LOW:
                    event["threshold"] = found.threshold[kind - _THRESHOLD_LOW]
                yield separator + encode(event)
                separator = ","
        yield "]}"

    description = "Recent edges and threshold crossings"
    tool = Tool(name, description, get_pin_events, (Param("pin", int),), True)
    tool.in_pieces = True
    return tool
