"""Checksummed frames, and the sample streams that travel in them."""

import binascii

from pinbridge_device.runtime import Any, Callable

DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
MAX_SAMPLE = 4095
CRC_START = 0xFFFF
_SAMPLES_PER_FRAME = 48
_FRAME_OVERHEAD = 15
_FRAME_WAIT_US = 50_000


def _crc_in_python(data: bytes, crc: int) -> int:
    for byte in data:
        top = (crc >> 8) ^ byte
        top ^= top >> 4
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF
    return crc


checksum: Callable[[bytes, int], int] = getattr(binascii, "crc_hqx", _crc_in_python)


def seal(content: bytes) -> bytes:
    """The frame for `content`, which starts at the exclamation mark."""
    return content + b"*%04X\n" % checksum(content, CRC_START)


def is_intact(line: bytes) -> bool:
    return len(line) >= 8 and line[-5:] == b"*%04X" % checksum(line[:-5], CRC_START)


def sample_rate(baud: int, streams: int) -> int:
    """The samples a second that a UART carries, with a tenth of it kept for calls."""
    spare_bytes = baud * 9 // 100 - streams * _FRAME_OVERHEAD * (1_000_000 // _FRAME_WAIT_US)
    return spare_bytes * _SAMPLES_PER_FRAME // (2 * _SAMPLES_PER_FRAME + _FRAME_OVERHEAD)


class Stream:
    def __init__(self, pin: Any, period_us: int, now: int, push: Callable[[bytes], None]) -> None:
        self.pin = pin
        self.period_us = period_us
        self._push = push
        self._due = now
        self._index = 0  # of the sample that is due
        self._frame = bytearray(9 + 2 * _SAMPLES_PER_FRAME)
        self._frame[:3] = b"!-d"
        self._put(3, pin.number)
        self._count = 0
        self._send_by = 0

    def update(self, now: int) -> int:
        """Take the sample that is due. Returns when there is more to do."""
        if now >= self._due:
            missed = (now - self._due) // self.period_us
            value = self.pin.try_read()
            usable = value is not None and 0 <= value <= MAX_SAMPLE
            if missed or not usable:
                self.flush()
            index = (self._index + missed) & 0xFFFFFF
            if usable:
                if not self._count:
                    self._put(5, index >> 12)
                    self._put(7, index & 0xFFF)
                    self._send_by = now + _FRAME_WAIT_US
                self._put(9 + 2 * self._count, value)
                self._count += 1
            self._index = index + 1
            self._due += (missed + 1) * self.period_us
        if self._count == _SAMPLES_PER_FRAME or self._due > self._send_by:
            self.flush()
        return self._due

    def flush(self) -> None:
        if self._count:
            self._push(bytes(self._frame[: 9 + 2 * self._count]))
            self._count = 0

    def _put(self, at: int, twelve_bits: int) -> None:
        self._frame[at] = DIGITS[twelve_bits >> 6]
        self._frame[at + 1] = DIGITS[twelve_bits & 63]
