"""The lines sent to the module, and finding its messages in a byte stream."""

import json

from pinbridge_device.runtime import MICROPYTHON

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any

MAX_MESSAGE = 512
_START = b'{"role"'
_QUOTE, _BACKSLASH, _OPEN, _CLOSE, _LINE_FEED = b'"\\{}\n'
_COMPACT: dict[str, Any] = {"separators": (",", ":")}
if not MICROPYTHON:
    _COMPACT["ensure_ascii"] = False


def dumps(value: Any) -> str:
    return json.dumps(value, **_COMPACT)


def members(pairs: list[tuple[str, str]]) -> str:
    """An object from keys and JSON texts. MicroPython's dicts would lose the order."""
    return "{" + ",".join(dumps(key) + ":" + text for key, text in pairs) + "}"


def encode(verb: str, kind: str, *pairs: tuple[str, str]) -> bytes:
    head = [("role", '"MCU"'), ("msgType", dumps(kind))]
    return (verb + " " + members(head + list(pairs)) + "\r\n").encode()


class Framer:
    """Counts braces, because a module need not end its lines."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._depth = 0
        self._in_string = self._escaped = False

    def feed(self, data: bytes) -> list[dict[str, Any]]:
        messages = []
        for byte in data:
            if byte == _LINE_FEED or (self._depth == 0 and byte != _OPEN):
                self._depth = 0
                continue
            if self._depth == 0:
                self._text = bytearray()
                self._in_string = self._escaped = False
            if len(self._text) >= MAX_MESSAGE:
                self._text = bytearray(b"!") + self._text[-len(_START) :]  # this will not parse
            self._text.append(byte)
            if byte == _QUOTE and self._starts_anew():
                self._text = bytearray(_START)
                self._depth, self._in_string, self._escaped = 1, False, False
            elif self._in_string:
                self._in_string = self._escaped or byte != _QUOTE
                self._escaped = not self._escaped and byte == _BACKSLASH
            else:
                self._in_string = byte == _QUOTE
                self._depth += (byte == _OPEN) - (byte == _CLOSE)
            if self._depth == 0:
                messages += _parse(self._text)
        return messages

    def _starts_anew(self) -> bool:
        """Whether another message has begun inside one that was cut short."""
        tail = bytes(self._text[-len(_START) - 1 :])
        return tail[1:] == _START and tail[:1] not in b":,[ "


def _parse(text: bytearray) -> list[dict[str, Any]]:
    try:
        message = json.loads(str(text, "utf-8"))
    except ValueError:
        return []
    return [message] if isinstance(message, dict) and message.get("role") == "AI board" else []
