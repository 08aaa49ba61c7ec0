"""What differs between the ESP32 and RP2040 ports, on the stand-in `machine`."""

import importlib
import sys
from types import SimpleNamespace

import pytest

from tests.device.board import machine


@pytest.fixture
def hardware(monkeypatch):
    monkeypatch.setitem(sys.modules, "machine", importlib.reload(machine))
    return importlib.reload(importlib.import_module("pinbridge_device.hardware"))


def test_an_esp32_reads_calibrated_counts_over_its_widest_range(hardware):
    class Esp32Adc:
        ATTN_11DB = 3

        def __init__(self, pin, *, atten):
            assert atten == self.ATTN_11DB
            self.read_uv = lambda: machine.wires[pin.number] * 1000

    hardware.ADC = Esp32Adc
    read = hardware.analog_reader(34, 12, 3300)
    for machine.wires[34], counts in ((0, 0), (1100, 1365), (3400, 4095)):
        assert read() == counts


@pytest.mark.parametrize(("kind", "pin"), [("servo_output", 3), ("pwm_output", 18)])
def test_rp2040_pins_that_would_disturb_each_other_are_refused(hardware, kind, pin):
    hardware.sys = SimpleNamespace(platform="rp2")
    hardware.writer("pwm_output", 2, 0)
    with pytest.raises(ValueError, match=f"Pins 2 and {pin} share PWM hardware"):
        hardware.writer(kind, pin, 0)
    hardware.writer("pwm_output", 3, 0)
    hardware.writer("servo_output", 4, None)


def test_outputs_are_set_up_at_their_safe_level_and_a_servo_gets_no_pulses(hardware):
    hardware.writer("digital_output", 1, 1)
    hardware.writer("pwm_output", 2, 255)
    hardware.writer("servo_output", 4, None)
    assert machine.wires == {1: 1, 2: 255, 4: 0}


def test_pulls(hardware):
    pulls = [hardware.digital_reader(1, pull).__self__.pull for pull in (None, "up", "down")]
    assert pulls == [None, machine.Pin.PULL_UP, machine.Pin.PULL_DOWN]
