"""A reading on demand, an action with a parameter, and a buffer that the host polls."""

from pinbridge_device import Device, Param, ToolError, serve

TOUCH_INTERVAL_MS = 200
TOUCH_SAMPLES = 20

device = Device("sensor-demo")
thermometer = device.adc_input(26, "lm35", "LM35 thermometer", unit="°C", scale=330 / 4095)
lamp = device.pwm_output(16, "lamp", "Dimmable LED")
pad = device.digital_input(14, "pad", "Touch module; high while touched")
touches = []


@device.tool("Read the thermometer. Returns temperature_c.", read_only=True)
def get_temperature():
    raw = thermometer.read()
    if raw < 10:
        raise ToolError("The sensor is not connected")
    return {"temperature_c": round(raw * 330 / 4095, 1)}


@device.tool("Set the lamp's brightness.", Param("duty", int, "0 is off", min=0, max=255))
def set_brightness(duty):
    lamp.write(duty)
    return {"duty": duty}


@device.on_stop
def stop():
    lamp.write(0)


@device.every(TOUCH_INTERVAL_MS)
def sample_touch():
    touches.append((device.millis(), pad.read()))
    del touches[:-TOUCH_SAMPLES]


@device.tool("Recent samples of the touch pad; 1 is touched.", read_only=True, poll_ms=2000)
def read_touch():
    return {
        "type": "buffer",
        "resource": "touch",
        "sample_interval_ms": TOUCH_INTERVAL_MS,
        "timestamps": [t_ms for t_ms, _ in touches],
        "values": [level for _, level in touches],
    }


serve(device)
