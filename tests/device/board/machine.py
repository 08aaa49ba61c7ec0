"""A stand-in for MicroPython's `machine`, with the signatures of the RP2040 port."""

wires = {}  # by pin: a level, a PWM setting, or millivolts
pulls = {}
REFERENCE_MV = 5000


class Pin:
    IN, OUT, PULL_UP, PULL_DOWN = 0, 1, 1, 2

    def __init__(self, number, mode=None, pull=None, *, value=None):
        self.number = number
        pulls[number] = pull
        if mode == Pin.OUT and value is not None:
            self.value(value)

    def value(self, level=None):
        if level is None:
            return wires.get(self.number, 0)
        wires[self.number] = int(bool(level))
        return None


class PWM:
    def __init__(self, pin, *, freq, duty_u16):
        self.number = pin.number
        self.frequency = freq
        self.duty_u16(duty_u16)

    def duty_u16(self, duty):
        assert 0 <= duty <= 65535
        wires[self.number] = round(duty * 255 / 65535)

    def duty_ns(self, width):
        assert self.frequency == 50
        wires[self.number] = round((width / 1000 - 544) * 180 / (2400 - 544))


class ADC:
    def __init__(self, pin):
        self.number = pin.number

    def read_u16(self):
        return wires.get(self.number, 0) * 65535 // REFERENCE_MV


class I2C:
    """One part at 0x48, whose registers at first hold their own numbers."""

    def __init__(self):
        self.registers = bytearray(range(16))
        self.selected = 0

    def scan(self):
        return [0x48]

    def writeto(self, address, data):
        self._address(address)
        if data:
            self.selected = data[0]
            self.registers[data[0] : data[0] + len(data) - 1] = data[1:]
        return len(data)

    def readfrom(self, address, count):
        self._address(address)
        return bytes(self.registers[self.selected : self.selected + count])

    def readfrom_mem(self, address, register, count, *, addrsize=8):
        self.writeto(address, register.to_bytes(addrsize // 8, "big"))
        return self.readfrom(address, count)

    def _address(self, address):
        if address != 0x48:
            raise OSError(5)
