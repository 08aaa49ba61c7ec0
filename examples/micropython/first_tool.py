"""A first custom tool, on a Raspberry Pi Pico. Copy it to the board as main.py."""

from pinbridge_device import Device, Param, serve

device = Device("blinker")
led = device.digital_output(25, "led", "On-board LED")


@device.tool("Blink the LED.", Param("times", int, min=1, max=10))
def blink(times):
    for _ in range(times):
        led.write(1)
        device.sleep(0.1)
        led.write(0)
        device.sleep(0.1)
    return {"blinked": times}


serve(device)
