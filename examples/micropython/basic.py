"""Four pins for an agent to work, on a Raspberry Pi Pico. Copy it to the board as main.py."""

from pinbridge_device import Device, serve

device = Device("basic")
device.digital_output(25, "led", "On-board LED")
device.digital_input(14, "button", "Push button; low while pressed", pull="up")
device.pwm_output(16, "dim", "Dimmable LED")
device.adc_input(26, "light", "Light sensor")

serve(device)
