"""One client's conversation: plain JSON-RPC lines, and frames once a link is agreed."""

from pinbridge_device.device import Device
from pinbridge_device.mcpu.catalog import write_catalog
from pinbridge_device.mcpu.frames import CRC_START, DIGITS, checksum, is_intact, seal
from pinbridge_device.mcpu.link import METHOD_NOT_FOUND, Link
from pinbridge_device.mcpu.methods import LINK_LEVEL, Methods
from pinbridge_device.runtime import NEVER, Any, Callable
from pinbridge_device.text import decode, encode
from pinbridge_device.tools import Param, ToolError, as_tool_error
from pinbridge_device.wire import Wire

PARSE_ERROR, INVALID_REQUEST, NEEDS_TOKEN = -32700, -32600, -32001
_MAX_MESSAGE = 200
_CATALOG = object()  # stands for the result of list_tools, which is sent in pieces


class McpuWire(Wire):
    def __init__(
        self, device: Device, send: Callable[[bytes], object], baud: int = 0, token: str = ""
    ) -> None:
        super().__init__(device, send)
        self.trusted = not token
        self.wrong_tokens = 0
        self._token = token.encode()
        self._baud = baud
        self._methods = Methods(device)
        self._link: Link | None = None
        self._crc = CRC_START
        for tool in device.tools:
            if tool.name in ("list_tools", "link", "auth") or self._methods.find(tool.name):
                raise ValueError(f"{tool.name} is a built-in method: give your tool another name")

    def start(self) -> None:
        if self.trusted:
            # The line end first keeps it apart from whatever the board printed as it booted.
            hello = '\r\n{"jsonrpc":"2.0","method":"hello","params":{"boot":'
            self.send((hello + str(self.device.boot) + "}}\r\n").encode())

    def end(self) -> None:
        if self._link:
            self.device.listeners.remove(self._link)
            self._link = None

    def update(self, now: int) -> int:
        return self._link.update(now) if self._link else NEVER

    def line(self, line: bytes) -> None:
        if line[0] != 33:  # "!"
            self._plain(line)
        elif not is_intact(line):
            self.overlong(b"!")
        elif line[1:2] in DIGITS:  # one tagged "-" is our own, echoed by a terminal
            self._frame(line[:2], chr(line[2]), line[3:-5])

    def overlong(self, start: bytes) -> None:
        if start != b"!":
            self._refuse(0, ToolError("The line is too long", PARSE_ERROR))
        elif self.trusted:
            self.send(seal(b"!-e-32700,"))

    def _plain(self, line: bytes) -> None:
        number: Any = 0
        try:
            request = _parse(line)
            if not isinstance(request, dict):
                raise ToolError("A request is a JSON object", INVALID_REQUEST)
            number, method = request.get("id"), request.get("method")
            if type(number) is not int or "result" in request or "error" in request:
                return
            if not isinstance(method, str):
                raise ToolError("A request needs a method", INVALID_REQUEST)
            self.end()
            result = self._call(method, request.get("params"), False)
        except Exception as error:
            self._refuse(number, as_tool_error(error))
        else:
            head = ('{"jsonrpc":"2.0","id":' + str(number) + ',"result":').encode()
            if result is _CATALOG:
                self.send(head)
                write_catalog(self._methods, self.send)
                head = result = b""
            self.send(head + result + b"}\r\n")

    def _refuse(self, number: int, error: ToolError) -> None:
        fields = {"code": error.code, "message": _one_line(error.message)}
        self.send(encode({"jsonrpc": "2.0", "id": number, "error": fields}) + b"\r\n")

    def _frame(self, head: bytes, op: str, body: bytes) -> None:
        if self.trusted and not self._link:
            self.send(seal(b"!-e-32003,"))
            return
        try:
            if not self._link:
                raise ToolError("", NEEDS_TOKEN)
            if op in "jJ":
                words = body.split(b" ", 1)
                params = _parse(words[1]) if len(words) > 1 else None
                result = self._call(words[0].decode(), params, op == "j")
            else:
                number = self._link.request(op, body)
                result = b"" if number is None else str(number).encode()
        except Exception as error:
            failure = as_tool_error(error)
            op, result = "e", f"{failure.code},{_one_line(failure.message)}".encode()
        if result is _CATALOG:
            self._crc = CRC_START
            self._send_summed(head + op.encode())
            write_catalog(self._methods, self._send_summed)
            self.send(b"*%04X\n" % self._crc)
        else:
            self.send(seal(head + op.encode() + result))
        if self._link:
            self.device.safety.fed_at = self.device.clock()

    def _send_summed(self, piece: bytes) -> None:
        self._crc = checksum(piece, self._crc)
        self.send(piece)

    def _push(self, content: bytes) -> None:
        # The host sees a dropped sample or event as a gap in the numbering.
        if not self.congested or content.startswith(b"!-o"):
            self.send(seal(content))

    def _call(self, method: str, params: Any, unheld: bool) -> Any:
        """The result as JSON, or _CATALOG."""
        if not self.trusted and method != "auth":
            raise ToolError("This board needs its token: call auth first", NEEDS_TOKEN)
        params = {} if params is None else params
        if not isinstance(params, dict):
            raise ToolError("params must be an object")
        if method == "list_tools":
            return _CATALOG
        if method == "auth":
            return self._auth(params.get("token"))
        if method == "link":
            return self._start_link(params)
        tool = self.device.find_tool(method)
        if not tool:
            tool = self._methods.find(method)
            if not tool:
                raise ToolError(f"Method not found: {method}", METHOD_NOT_FOUND)
            params = self._methods.arguments(tool, params)
        result = self.device.call(tool, params, unheld)
        if not isinstance(result, dict):
            result = {"ok": True} if result is None else {"value": result}
        return encode(result)

    def _auth(self, token: object) -> bytes:
        if self._token:
            given = token.encode() if isinstance(token, str) else b""
            # Every byte is compared, so the time taken says nothing about where they differ.
            differs = len(given) ^ len(self._token)
            for index, byte in enumerate(given):
                differs |= byte ^ self._token[index % len(self._token)]
            if differs:
                self.wrong_tokens += 1
                raise ToolError("Wrong token", NEEDS_TOKEN)
        self.trusted = True
        return b'{"ok":true}'

    def _start_link(self, params: dict[str, Any]) -> bytes:
        Param("level", int, min=LINK_LEVEL).check(params.get("level"))
        device = self.device
        if "watchdog_ms" in params:
            watchdog_ms = Param("watchdog_ms", int, min=0).check(params["watchdog_ms"])
            device.safety.watchdog_us, device.safety.fed_at = watchdog_ms * 1000, device.clock()
        self.end()
        self._link = Link(self._methods, self._push, self._baud)
        device.listeners.append(self._link)
        return encode({"level": LINK_LEVEL, "boot": device.boot})


def _parse(text: bytes) -> Any:
    try:
        return decode(text)
    except (ValueError, RuntimeError):
        pass
    raise ToolError("Parse error", PARSE_ERROR)


def _one_line(message: str) -> str:
    return "".join([" " if character < " " else character for character in message[:_MAX_MESSAGE]])
