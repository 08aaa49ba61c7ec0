"""Codecs: bytes in, typed messages out. No I/O and no clock."""
