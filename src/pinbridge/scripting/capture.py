"""A run of samples of one pin, each with the time at which it was really taken."""

import asyncio
import statistics
import time
from dataclasses import replace

from pinbridge.boards.caller import Caller
from pinbridge.boards.gate import Gate
from pinbridge.model import Json, Mode, Pin
from pinbridge.vocabulary import ADC_READ, GPIO_READ

MAX_SAMPLES = 50_000

Sample = tuple[float, float]  # when, by `time.perf_counter`, and the raw value


async def take_samples(
    gate: Gate, pin: Pin, count: int, rate_hz: float, caller: Caller
) -> list[Sample]:
    tool = ADC_READ if Mode.ANALOG in pin.modes else GPIO_READ
    samples: list[Sample] = []
    began = time.perf_counter()
    for index in range(count):
        await asyncio.sleep(began + index / rate_hz - time.perf_counter())
        reading = await gate.call(tool.name, {"pin": pin.number}, caller)
        samples.append((time.perf_counter(), reading["value"] + 0))
        if index == 0:
            # The first read may have had to set the pin up. It stands for all in the audit.
            began, caller = samples[0][0], replace(caller, background=True)
    return samples


def describe(samples: list[Sample], pin: Pin, origin: float) -> Json:
    """Times count from `origin`. The statistics are of the raw values."""
    times, values = [at - origin for at, _ in samples], [value for _, value in samples]
    described: Json = {
        "t": [round(at, 5) for at in times],
        "values": values,
        "mean": round(statistics.fmean(values), 4),
        "min": min(values),
        "max": max(values),
    }
    if times[-1] > times[0]:
        described["rate_hz"] = round((len(times) - 1) / (times[-1] - times[0]), 2)
    if (pin.unit, pin.scale, pin.offset) != ("", 1, 0):
        described["scaled"] = [float(f"{v * pin.scale + pin.offset:.6g}") for v in values]
        described["unit"] = pin.unit
    return described
