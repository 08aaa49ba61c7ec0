"""What a protocol looks like to the port that carries it."""

from pinbridge_device.device import Device
from pinbridge_device.runtime import NEVER, Callable

MAX_LINE = 1280  # an I2C write of 255 bytes, as JSON


class Wire:
    """One conversation, in lines. `send` takes any amount and never waits."""

    def __init__(self, device: Device, send: Callable[[bytes], object]) -> None:
        device.locked = True
        self.device = device
        self.send = send
        self.congested = False  # the port is behind, so what may be lost should not be sent
        self._partial: bytes | None = b""  # None while skipping a line that is too long

    def start(self) -> None:
        """The port is open."""

    def end(self) -> None:
        """The port has closed."""

    def update(self, now: int) -> int:
        """Do the work that is due. Returns when more is, on the device's clock."""
        return NEVER

    def line(self, line: bytes) -> None:
        """A whole line came. It is not empty, and has no line end."""
        raise NotImplementedError

    def overlong(self, start: bytes) -> None:
        """A line went past `MAX_LINE`, and the rest of it will be skipped."""

    def receive(self, data: bytes) -> None:
        pieces = data.split(b"\n")
        for index, piece in enumerate(pieces, 1):
            line = None if self._partial is None else self._partial + piece
            if line and len(line) > MAX_LINE:
                self.overlong(line[:1])
                line = None
            if index == len(pieces):
                self._partial = line
            else:
                self._partial = b""
                line = line and line.strip()
                if line:
                    self.line(line)
