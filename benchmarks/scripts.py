"""What a script costs, how well it keeps time, and what it does to other calls.

The boards are simulated, except for an emulated Uno that runs StandardFirmata 2.5.
"""

import asyncio
import random
import statistics
import time
from pathlib import Path

from benchmarks.harness import (
    PINBRIDGE,
    StdioClient,
    fresh_home,
    median_ms,
    percentile,
    print_table,
    times_ms,
)
from tests.rig.avr import EmulatedBoard
from tests.support import local_client

CALLS = 2000
LOOP_S = 10
PERIOD_S = 0.01
PRESSES = 100
BUTTON_RECIPE = Path(__file__).parents[1] / "examples" / "recipes" / "button_led.py"

HOGS = {
    "no script": "sleep(60)",
    "endless computation": "while True: pass",
    "endless calls": "while True: call('gpio_read', pin=2)",
    "printing at the limit": "for _ in every(0.001): print('x' * 90)",
    "memory-hungry": "while True: x = [[0] * 10_000 for _ in range(150)]",
    "arguments at the limit": "x = [0] * 19_000\nwhile 1:\n try: sleep(x)\n except Exception: 0",
    "endless charts": "while True: plot([1, 2, 3])",
}

Row = tuple[str, str, str, str]


def start_time(client: StdioClient) -> list[Row]:
    def run() -> None:
        client.call("run_script", code="1")

    first_ms = median_ms(run, 1, warm_up=0)
    plain = f"plain call {median_ms(lambda: client.call('gpio_read', pin=2), 200):.2f} ms"
    return [
        ("A hub's first script, whole MCP call", f"{first_ms:.1f} ms", plain, "30 ms"),
        ("Later scripts, median", f"{median_ms(run, 50):.1f} ms", plain, "30 ms"),
    ]


async def call_overhead() -> list[Row]:
    code = f"t = now()\nfor _ in range({CALLS}): call('gpio_read', pin=2)\nnow() - t"
    direct, scripted = [], []
    async with local_client("b=sim://mcpu") as client:
        gate = client.session.gate()
        await gate.ready()
        for _ in range(5):
            began = time.perf_counter()
            for _ in range(CALLS):
                await gate.call("gpio_read", {"pin": 2}, client.caller)
            direct.append(time.perf_counter() - began)
            scripted.append((await client.op("run_script", code=code))["result"])
    bare_ms, full_ms = (statistics.median(s) / CALLS * 1000 for s in (direct, scripted))
    baseline = f"the call itself {bare_ms:.3f} ms"
    return [("Added to a board call", f"{full_ms - bare_ms:.3f} ms", baseline, "0.25 ms")]


def loop_timing(client: StdioClient) -> list[Row]:
    turns = round(LOOP_S / PERIOD_S)
    turn = "    times.append(now())\n    call('adc_read', pin='light')\n"
    on_grid = f"times = []\nfor _ in every({PERIOD_S}, count={turns}):\n{turn}times"
    slept = f"times = []\nfor _ in range({turns // 5}):\n{turn}    sleep({PERIOD_S})\ntimes"
    late, naive = (
        [(t - times[0] - n * PERIOD_S) * 1000 for n, t in enumerate(times)]
        for times in (client.call("run_script", code=code)["result"] for code in (on_grid, slept))
    )
    # A skipped beat moves later turns by whole periods, which is no drift of the grid.
    skipped = round(statistics.median(late[-20:]) / 1000 / PERIOD_S)
    off_grid = [(ms + 1) % (PERIOD_S * 1000) - 1 for ms in late]
    drift = statistics.median(off_grid[-100:]) - statistics.median(off_grid[:100])
    lateness = f"{statistics.median(off_grid):.2f} / {percentile(off_grid, 0.99):.2f} ms"
    with_sleep = f"a sleep() loop {naive[-1]:.0f} ms in {LOOP_S // 5} s"
    return [
        (f"100 Hz loop: drift in {LOOP_S} s", f"{drift:+.2f} ms", with_sleep, "none"),
        ("100 Hz loop: lateness, median / p99", lateness, f"{skipped} beats skipped", ""),
    ]


def button_to_led() -> list[Row]:
    pause = random.Random(0)
    with EmulatedBoard.firmata("2.5") as uno:
        uno.drive(2, 0)
        with StdioClient([*PINBRIDGE, "--device", f"uno={uno.port}?protocol=firmata"]) as client:
            client.call("list_devices")
            read_ms = median_ms(lambda: client.call("gpio_read", pin=2), 50)
            code = BUTTON_RECIPE.read_text("utf-8").replace('"button"', "2").replace('"led"', "13")
            client.call("run_script", code=code, background=True)
            delays = []
            for press in range(2 * PRESSES):
                pressed = uno.drive(2, 1 - press % 2)
                time.sleep(pause.uniform(0.02, 0.04))
                while not (edges := uno.edges(13, since=pressed)):
                    time.sleep(0.01)
                delays.append((edges[0].time - pressed) * 1000)
    spread = f"{statistics.median(delays):.1f} / {percentile(delays, 0.99):.1f} ms"
    baseline = f"one gpio_read {read_ms:.1f} ms"
    return [("Button to LED on the emulator's pins, median / p99", spread, baseline, "10 ms")]


def beside_hogs(client: StdioClient) -> list[tuple[str, ...]]:
    rows = []
    for name, code in HOGS.items():
        job_id = client.call("run_script", code=code, background=True)["id"]
        times, until = [], time.monotonic() + 1.5
        while time.monotonic() < until:
            times += times_ms(lambda: client.call("gpio_read", pin=2), 1, warm_up=0)
        state = client.call("job", id=job_id)["state"]
        client.call("job", id=job_id, action="cancel")
        figures = statistics.mean(times), statistics.median(times), percentile(times, 0.99)
        rows.append((name, state, *(f"{ms:.2f}" for ms in (*figures, max(times)))))
    return rows


def main() -> None:
    with fresh_home():
        with StdioClient([*PINBRIDGE, "--device", "b=sim://mcpu"]) as client:
            client.call("list_devices")
            rows = start_time(client) + loop_timing(client)
            hogs = beside_hogs(client)
        rows += button_to_led()
    with fresh_home():
        rows += asyncio.run(call_overhead())
    print_table(("Scripts", "Measured", "Baseline", "Target"), rows)
    print_table(("A call beside", "Script", "Mean ms", "Median ms", "p99 ms", "Worst ms"), hogs)


if __name__ == "__main__":
    main()
