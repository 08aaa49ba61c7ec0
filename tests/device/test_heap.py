"""Real MicroPython in a small heap that does not grow."""

import json

import pytest

from tests.conformance.client import Client, request_line
from tests.device.live import console_client, running
from tests.device.small import BUTTON, LED, LIGHT, SMALL_HEAP_KB, reported_heap, small_board
from tests.device.stepped import HEAP_KB, SteppedBoard

LONGEST_FROM_THE_HOST = 511


def serve_plain_requests(board, number):
    assert board.call("get_info")["device"] == "basic"
    assert len(board.call("list_tools")["tools"]) == 8
    assert board.call("gpio_write", pin="led", value=True)["value"] is True
    assert board.call("pwm_write", pin="dim", duty=number % 256)["duty"] == number % 256
    assert board.call("adc_read", pin=LIGHT)["mv"] == 0
    assert board.refusal("press", level=2) == -32602
    # Names and characters that the board has never seen.
    assert board.refusal(f"{number}{chr(0x4E00 + number)}{chr(0x1F300 + number)}") == -32601
    assert board.refusal("press", **{f"key_{number}": 1}) == -32602
    assert board.reply_to(b"x" * 2000 + b"\n")["error"]["code"] == -32700
    padding = LONGEST_FROM_THE_HOST - len(request_line(1, "get_info", text=""))
    assert "result" in board.reply_to(request_line(1, "get_info", text="x" * padding))


def serve_the_link(board, number):
    board.link(60_000)
    for request in (f"s{LIGHT},2000", f"n{BUTTON},1", f"g{LED},0,0", f"w{LED},1", "x"):
        board.do(request)
    level = (number + 1) % 2
    board.do(f'jpress {{"level":{level}}}')
    assert board.pushed("v").numbers[:2] == [BUTTON, level]
    assert len(json.loads(board.do("jlist_tools {}"))["pins"]) == 4
    events = json.loads(board.do(f'jget_pin_events {{"pin":{BUTTON}}}'))["events"]
    assert [event["seq"] for event in events] == list(range(1, number + 2))[-16:]
    board.do(f"s{LIGHT},0")
    assert {(pin, value) for pin, _, value in board.samples()} == {(LIGHT, 0)}


@pytest.mark.parametrize("install", SMALL_HEAP_KB)
def test_a_small_board_serves_everything_and_its_heap_does_not_grow(install):
    used = []
    with small_board(install) as board:
        for number in range(60):
            serve_plain_requests(board, number)
            serve_the_link(board, number)
            used.append(reported_heap(board))
        board.link(100)
        board.do(f"w{LED},1")
        assert board.pushed("o").numbers == [LED, 0]
    # The collector keeps some garbage by mistake, so the lowest figures tell the truth.
    assert min(used[-10:]) <= min(used[20:30]) + 128


def test_a_line_that_the_heap_cannot_hold_gets_one_error_and_the_next_works():
    with small_board("mpy") as board:
        reply = board.reply_to(request_line(1, "get_info", text=[[0]] * 250))
        assert (reply["id"], reply["error"]["code"]) == (0, -32700)
        assert board.call("gpio_write", pin=LED, value=True)["value"] is True
        assert board.inbox == []


@pytest.mark.parametrize(("install", "step_kb"), [("mpy", 3), ("source", 7)])
def test_every_larger_heap_works_too(install, step_kb):
    """What is unloaded, and when garbage is collected, changes with the size of the heap."""
    for heap_kb in range(HEAP_KB[install], 150, step_kb):
        with SteppedBoard("micropython", install=install, heap_kb=heap_kb) as target:
            assert len(Client(target).call("list_tools")["pins"]) == 8, heap_kb


FULL_BUFFER = """
from pinbridge_device import Device, serve

device = Device("recorder")
pin = device.adc_input(1, "ramp", buffer=1000, interval_ms=60_000, read=lambda: pin.samples)
for period in range(-1001, 0):
    pin.sample(period * 60_000_000)
serve(device)
"""


def test_a_reply_may_be_longer_than_the_free_memory():
    with running("micropython", FULL_BUFFER, heap_kb=50) as process:
        reply = console_client(process).call("get_pin_buffer", pin="ramp")
        assert reply["values"] == list(range(2, 1002))


SERVES_TWICE = """
import gc
from pinbridge_device import Device, Server

{before}
for name in ("first", "second"):
    device = Device(name)
    device.digital_output(1, "led")
    with Server(device):
        try:
            device.digital_output(2, "late")
        except RuntimeError as error:
            print(error)
print("threshold", gc.threshold())
"""


@pytest.mark.parametrize(("before", "threshold"), [("", -1), ("gc.threshold(4096)", 4096)])
def test_unloading_and_early_collection_leave_no_trace_where_there_is_room(before, threshold):
    with running("micropython", SERVES_TWICE.format(before=before), heap_kb=100) as process:
        printed = process.stdout.read().decode()
    assert printed.count("before the device starts serving") == 2
    assert printed.endswith(f"threshold {threshold}\n")
