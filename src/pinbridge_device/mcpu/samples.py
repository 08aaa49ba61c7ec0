"""The built-in methods that give the samples that the board has kept. Loaded on demand."""

from pinbridge_device.mcpu import encode, make_room
from pinbridge_device.runtime import MICROPYTHON
from pinbridge_device.tools import Param, Tool, ToolError

if not MICROPYTHON:
    from pinbridge_device.device import Device
    from pinbridge_device.interfaces import Any, Iterable, const

_VALUES_AT_ONCE = const(16)


def find(device: Device, name: str) -> Tool | None:
    def get_pin_summary(pin: int) -> dict[str, Any]:
        found = device.find_pin(pin, "digital_input", "adc_input")
        if found not in device.sampled or not found.samples:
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

    def get_pin_buffer(pin: int, limit: int | None = None) -> Iterable[str]:
        found = device.find_pin(pin, "digital_input", "adc_input")
        if found not in device.sampled or not found.ring:
            reason = "Pin has no buffer"
            yield encode({"pin": found.name, "buffer_available": False, "reason": reason})
            return
        make_room("samples")
        count = found.buffered if limit is None else min(limit, found.buffered)
        t_ms = (found.sampled_at // 1000) & 0xFFFFFFFF
        facts = {"pin": found.name, "count": count, "seq": found.seq, "t_ms": t_ms}
        yield encode(dict(facts, interval_ms=found.interval_ms))[:-1] + ',"values":['
        ring, end = found.ring, found.seq + 1
        for first in range(end - count, end, _VALUES_AT_ONCE):
            seqs = range(first, min(first + _VALUES_AT_ONCE, end))
            values = encode([ring[seq % len(ring)] for seq in seqs])[1:-1]
            yield values if first == end - count else "," + values
        yield "]}"

    if name == "get_pin_summary":
        return Tool(
            name, "Statistics of a sampled pin", get_pin_summary, (Param("pin", int),), True
        )
    if name == "get_pin_buffer":
        params = (Param("pin", int), Param("limit", int, min=0, required=False))
        tool = Tool(name, "Recent samples of a buffered pin", get_pin_buffer, params, True)
        tool.in_pieces = True
        return tool
    return None
