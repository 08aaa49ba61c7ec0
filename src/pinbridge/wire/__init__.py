"""Codecs: bytes in, typed messages out. No I/O and no clock."""

BITS_PER_BYTE = 10  # on a UART, with its start and stop bits
