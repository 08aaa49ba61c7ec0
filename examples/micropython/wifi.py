"""A pump on WiFi, on an ESP32. Put SSID, PASSWORD, PORT and TOKEN in settings.py on the board."""

import asyncio

import network
import settings

from pinbridge_device import Device, serve
from pinbridge_device.tcp import Tcp

device = Device("greenhouse")
device.digital_output(4, "pump", "Water pump", max_on_ms=10_000)
device.adc_input(34, "soil", "Soil moisture", buffer=60, interval_ms=1000)

wlan = network.WLAN(network.STA_IF)
wlan.active(True)
wlan.connect(settings.SSID, settings.PASSWORD)


async def announce():
    while not wlan.isconnected():
        await asyncio.sleep(0.2)
    print(f"Listening on tcp://{wlan.ifconfig()[0]}:{settings.PORT}")


serve(device, Tcp(settings.PORT, token=settings.TOKEN), main=announce())
