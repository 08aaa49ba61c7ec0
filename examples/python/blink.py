import pinbridge

with pinbridge.connect("sim://firmata") as board:  # or "/dev/ttyACM0", "COM3"
    board.gpio_write(13, True)
    print(board.adc_read("A0", samples=5)["value"])
# Pin 13 is low again here.
