"""The basic example with two tools added, in real time, as a user with a small board runs it."""

import json
from contextlib import contextmanager

from tests.device.live import console_client, example, running

# Close to the least that it needs on the 64-bit interpreter, by how the library is installed.
SMALL_HEAP_KB = {"rom": 37, "mpy": 48, "source": 72}
LED, BUTTON, LIGHT = 25, 14, 26
TOOLS = """
@device.tool("Press the button.", Param("level", int, min=0, max=1))
def press(level):
    import machine
    machine.wires[14] = level

@device.tool("Bytes of heap in use.", read_only=True)
def heap():
    import gc
    gc.collect()
    return gc.mem_alloc()

serve(device)
"""


@contextmanager
def small_board(install, heap_kb=None):
    code = example("basic.py").replace("Device, serve", "Device, Param, serve")
    code = code.replace("serve(device)", TOOLS)
    heap_kb = heap_kb or SMALL_HEAP_KB[install]
    with running("micropython", code, install=install, heap_kb=heap_kb) as process:
        yield console_client(process)


def reported_heap(board):
    return json.loads(board.do("jheap {}"))["value"]
