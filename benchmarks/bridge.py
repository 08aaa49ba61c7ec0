"""Calls through MCP stdio, beside firmata-client-mcp, on emulated StandardFirmata 2.5."""

import contextlib
import itertools
import statistics
import time

import psutil

from benchmarks.harness import PINBRIDGE, StdioClient, fresh_home, median_ms, print_table
from pinbridge.client.attach import ask_running_hub
from tests.rig import provision
from tests.rig.avr import EmulatedBoard

IDLE_S = 10
STARTS = 11
READ, MEAN, WRITE = "Fresh read", "Mean of 5 analog samples", "Write"
START, IDLE = "Cold start", "Idle"


def idle_cost(processes: list[psutil.Process]) -> str:
    def cpu_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before = cpu_s()
    time.sleep(IDLE_S)
    share = (cpu_s() - before) / IDLE_S
    sizes = " + ".join(f"{process.memory_info().rss / 2**20:.0f}" for process in processes)
    # Pages that the processes share, such as Python itself, are counted once.
    together = sum(process.memory_full_info().uss for process in processes[1:])
    together += processes[0].memory_info().rss
    return f"{share:.1%} of a core, {together / 2**20:.0f} MB (resident: {sizes})"


def start_ms(command: list[str], cold: bool) -> str:
    times = []
    for _ in range(STARTS + 1):
        if cold:
            ask_running_hub("shutdown")
        with StdioClient(command) as client:
            times.append(client.start_s * 1000)
    return f"{statistics.median(times[1:]):.0f} ms"


def in_ms(action, count: int) -> str:
    return f"{median_ms(action, count):.2f} ms"


def peer(board: EmulatedBoard) -> dict[str, str]:
    command = [str(provision.firmata_client_mcp())]
    figures = {START: start_ms(command, cold=True)}
    with StdioClient(command) as client:

        def use(tool: str, **params: object) -> object:
            return client.call(f"arduino_{tool}", params=params)

        use("connect", port=board.port)
        for pin, mode in ((2, "INPUT"), (13, "OUTPUT"), (14, "ANALOG")):
            use("set_pin_mode", pin=pin, mode=mode)
        level = itertools.cycle((True, False))
        return figures | {
            READ: in_ms(lambda: use("digital_read", pin=2), 20),
            MEAN: in_ms(lambda: use("analog_read", channel=0), 20),
            WRITE: in_ms(lambda: use("digital_write", pin=13, value=next(level)), 30)
            + ", unconfirmed",
            IDLE: idle_cost([psutil.Process(client.process.pid)]),
        }


def comeback_ms(client: StdioClient, board: EmulatedBoard) -> str:
    times = []
    for attempt in range(5):
        board.unplug(keep_power=True)
        time.sleep(0.5 + attempt * 0.05)
        board.replug()
        began = time.perf_counter()
        while True:
            with contextlib.suppress(RuntimeError):
                client.call("gpio_read", pin=2)
                break
            time.sleep(0.005)
        times.append((time.perf_counter() - began) * 1000)
    return f"{statistics.median(times):.0f} ms"


def ours(board: EmulatedBoard) -> dict[str, str]:
    figures = {START: start_ms(PINBRIDGE, cold=True)}
    with StdioClient(PINBRIDGE, {"SERIAL_PORT": board.port}) as client:
        level = itertools.cycle((True, False))
        hub = psutil.Process(ask_running_hub("status")["pid"])
        figures |= {
            READ: in_ms(lambda: client.call("gpio_read", pin=2), 300),
            MEAN: in_ms(lambda: client.call("adc_read", pin="A0", samples=5), 200),
            WRITE: in_ms(lambda: client.call("gpio_write", pin=13, value=next(level)), 300),
            IDLE: idle_cost([hub, psutil.Process(client.process.pid)]),
            "Start with a hub running": start_ms(PINBRIDGE, cold=False),
            "Board answers again, to first good call": comeback_ms(client, board),
        }
    return figures


def own_cost() -> dict[str, str]:
    with StdioClient(PINBRIDGE, {"DEVICES": "demo:mock"}) as client:
        write = in_ms(lambda: client.call("gpio_write", pin="led", value=True), 3000)
    return {"Own cost of a call, on an instant board": write}


def main() -> None:
    with fresh_home():
        with EmulatedBoard.firmata("2.5") as board:
            time.sleep(2.5)  # the firmware blinks its version first
            theirs = peer(board)
        with EmulatedBoard.firmata("2.5") as board:
            figures = ours(board)
        figures |= own_cost()
    rows = [(name, figure, theirs.get(name, "")) for name, figure in figures.items()]
    print_table(("Median through MCP stdio", "Pinbridge", "firmata-client-mcp"), rows)


if __name__ == "__main__":
    main()
