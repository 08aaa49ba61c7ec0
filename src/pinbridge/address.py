"""Where a board is, parsed from the one string that names it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pinbridge.arguments import check_value
from pinbridge.errors import Code, PinbridgeError, choices
from pinbridge.model import Parameter
from pinbridge.text import printable

PROTOCOLS = ("mcpu", "firmata", "emmcp")
FORMS = "a port (/dev/ttyACM0, COM3), tcp://HOST:PORT, mqtt://HOST:PORT/NAME or sim://" + "|".join(
    PROTOCOLS
)
BAUD = Parameter("baud", "integer", minimum=300, maximum=12_000_000)

_OPTIONS = {
    option.name: option
    for option in (
        Parameter("protocol", "string", choices=PROTOCOLS),
        BAUD,
        Parameter("reset", "boolean"),
        Parameter("token", "string"),
        Parameter("vref", "number", minimum=0.1, maximum=50),
        Parameter("link", "string", choices=("fast", "plain")),
        Parameter("partial", "boolean"),
        Parameter("gap_ms", "integer", minimum=0, maximum=5000),
    )
}
_WINDOWS_PORT = re.compile(r"(?:\\\\\.\\)?(COM[0-9]+):?", re.IGNORECASE)
_NETWORK_SCHEMES = ("tcp", "mqtt", "mqtts")


@dataclass(frozen=True, slots=True)
class Address:
    """Its text leaves out the options and the password, so that it is safe to show."""

    scheme: str  # serial, sim, or a network scheme
    target: str  # the port's path, the simulated protocol, or the host
    port: int | None = None
    path: str = ""
    options: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        if self.scheme == "serial":
            return self.target
        host = f"[{self.target}]" if ":" in self.target else self.target
        port = f":{self.port}" if self.port else ""
        return f"{self.scheme}://{host}{port}{'/' if self.path else ''}{self.path}"

    @property
    def is_network(self) -> bool:
        return self.scheme in _NETWORK_SCHEMES

    @property
    def is_simulated(self) -> bool:
        return self.scheme == "sim"

    @property
    def baud(self) -> int | None:
        return int(self.options["baud"]) if "baud" in self.options else None

    @property
    def place(self) -> str:
        """The same for every spelling of one place. A link's target can change, so ask afresh."""
        if self.scheme == "serial":
            return port_place(self.target)
        return str(self).replace("//localhost:", "//127.0.0.1:")


def port_place(path: str) -> str:
    if _WINDOWS_PORT.fullmatch(path):
        return path
    # macOS offers each port twice, and the tty.* twin blocks until a modem signals carrier.
    return os.path.realpath(path).replace("/dev/tty.", "/dev/cu.", 1)


def parse_address(text: str) -> Address:
    where, _, query = text.strip().partition("?")
    where = where.strip()
    options = _parse_options(query)
    if windows := _WINDOWS_PORT.fullmatch(where):
        return Address("serial", windows[1].upper(), options=options)
    if where.startswith(("/", "~/")) and where.isprintable():
        return Address("serial", os.path.expanduser(where), options=options)  # noqa: PTH111
    if where.lower() == "mock":
        where = "sim://mcpu"
    try:
        parts = urlsplit(where)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise _not_an_address(where) from None
    path = unquote(parts.path).strip("/")
    if parts.scheme == "sim" and host in PROTOCOLS and not port and not path:
        return Address("sim", host, options=options)
    if not host or " " in host or not host.isprintable() or parts.scheme not in _NETWORK_SCHEMES:
        raise _not_an_address(where)
    if parts.scheme == "tcp" and (path or not port):
        raise _not_an_address(where)
    username = parts.username and unquote(parts.username)
    password = parts.password and unquote(parts.password)
    return Address(parts.scheme, host, port, path, options, username, password)


def _parse_options(query: str) -> dict[str, str]:
    options = {}
    for pair in filter(str.strip, query.split("&")):
        name, _, value = (unquote(part).strip() for part in pair.partition("="))
        option = _OPTIONS.get(name.lower())
        if option is None:
            raise PinbridgeError(
                Code.INVALID_ARGUMENT,
                f"An address has no option `{printable(name, 20)}`. It has: {choices(_OPTIONS)}.",
            )
        checked = check_value(option, value)
        options[option.name] = str(checked).lower() if isinstance(checked, bool) else str(checked)
    return options


def _not_an_address(text: str) -> PinbridgeError:
    without_password = re.sub(r"//.*@", "//", text)
    return PinbridgeError(
        Code.INVALID_ARGUMENT, f"`{printable(without_password, 80)}` is no address. Give {FORMS}."
    )
