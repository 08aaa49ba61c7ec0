# Find what is on the I2C bus, and read it if it looks like an LM75 or TMP102 thermometer.
import struct


def register(address, number):
    reply = call("i2c_transfer", address=address, write=[number], read=2)
    return struct.unpack(">h", bytes(reply["data"]))[0]


result = call("i2c_scan")["parts"]
for part in result:
    address = part["address"]
    # These thermometers wake with alarm limits of 75 and 80 °C in registers 2 and 3.
    if 0x48 <= address <= 0x4F and [register(address, n) / 256 for n in (2, 3)] == [75, 80]:
        part["celsius"] = register(address, 0) / 256
