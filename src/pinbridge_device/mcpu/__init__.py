"""The MCP-U wire, with Pinbridge's additions and its checked frames.

Here is what its modules share: JSON, checksums, and loading those that are seldom needed.
"""

import gc
import json

from pinbridge_device.runtime import MICROPYTHON, is_short_of, unload

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any, const

DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
CRC_START = const(0xFFFF)
# Bytes that must be free for a module to load beside the others.
_ROOM_TO_COMPILE = const(32_000)
_ROOM_TO_LOAD = const(8000)
_loaded: dict[str, Any] = {}


def load(name: str, keep: str = "") -> Any:
    """A module of this package. In a small heap it takes the place of the others but `keep`."""
    if name not in _loaded:
        make_room(keep)
        _loaded[name] = getattr(__import__(__name__ + "." + name).mcpu, name)
    return _loaded[name]


def make_room(keep: str = "") -> None:
    if is_short_of(_ROOM_TO_COMPILE if __file__.endswith(".py") else _ROOM_TO_LOAD):
        unload("pinbridge_device", "calling")
        for name in list(_loaded):
            if name != keep:
                del _loaded[name]
                unload(__name__, name)
        gc.collect()


if MICROPYTHON:

    def checksum(data: bytes | memoryview, crc: int = CRC_START) -> int:
        for byte in data:
            top = (crc >> 8) ^ byte
            top ^= top >> 4
            crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF
        return crc

else:
    import binascii

    def checksum(data: bytes | memoryview, crc: int = CRC_START) -> int:
        return binascii.crc_hqx(data, crc)


def seal(content: bytes, crc: int = CRC_START) -> bytes:
    """End a frame. `crc` covers whatever part of it has been sent already."""
    return content + b"*%04X\n" % checksum(content, crc)


def encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
