"""JSON that means the same on MicroPython as on CPython."""

import json

from pinbridge_device.runtime import MICROPYTHON, Any

_SPACE, _QUOTE, _BACKSLASH, _VALUE = b' "\\V'


def encode(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def decode(text: bytes) -> Any:
    if MICROPYTHON:
        check_grammar(text)
        text = join_surrogates(text)
    return json.loads(text)


def check_grammar(text: bytes) -> None:
    """MicroPython skips punctuation, and so would read {"duty":1 28} as a duty of 1."""
    tokens = bytearray()
    in_string = in_word = escaped = False
    for byte in text:
        if in_string:
            in_string = escaped or byte != _QUOTE
            escaped = byte == _BACKSLASH and not escaped
        elif byte <= _SPACE:
            in_word = False
        elif byte in b'{}[]:,"':
            tokens.append(byte)
            in_string, in_word = byte == _QUOTE, False
        elif not in_word:
            tokens.append(_VALUE)
            in_word = True
    # With K for a key and V for a value, sound JSON folds down to one value.
    shape, before = bytes(tokens).replace(b'":', b"K").replace(b'"', b"V"), b""
    while shape != before:
        before = shape
        shape = shape.replace(b",V,V", b",V").replace(b",KV,KV", b",KV")
        for whole in (b"[]", b"[V]", b"[V,V]", b"{}", b"{KV}", b"{KV,KV}"):
            shape = shape.replace(whole, b"V")
    if shape != b"V":
        raise ValueError("syntax error in JSON")


def join_surrogates(text: bytes) -> bytes:
    """MicroPython would turn an escaped emoji into two characters that UTF-8 cannot hold."""
    at = text.find(b"\\")
    while at >= 0:
        pair = text[at : at + 12].lower()
        if pair[1:3] == b"ud" and pair[3:4] in b"89ab" and pair[6:9] == b"\\ud":
            code = 0x10000 + ((int(pair[2:6], 16) & 0x3FF) << 10) + (int(pair[8:], 16) & 0x3FF)
            text = text[:at] + chr(code).encode() + text[at + 12 :]
        at = text.find(b"\\", at + 2)
    return text
