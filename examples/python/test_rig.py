import time

import pytest

import pinbridge


@pytest.fixture
def board():
    with pinbridge.connect("sim://mcpu") as board:
        yield board


def test_the_lamp_lights_the_sensor(board):
    dark = board.adc_read("light")["value"]
    board.pwm_write("lamp", 255)
    time.sleep(0.1)
    assert board.adc_read("light")["value"] > dark + 100
