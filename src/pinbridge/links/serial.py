"""A link to a serial port, and why one will not open."""

import asyncio
import contextlib
import errno
import os
import re
import stat
import sys
from pathlib import Path
from typing import cast

import serialx

from pinbridge.errors import Code, PinbridgeError
from pinbridge.links.base import Link
from pinbridge.links.streams import TransportLink
from pinbridge.text import printable

OPEN_TIMEOUT_S = 4.0  # a Bluetooth or dial-in port can block for ever

# Merely opening some other device, such as a hardware watchdog, has effects.
_SERIAL_DEVICE = re.compile(r"/dev/(tty(?![0-9]+$).+|cu.+|pts/[0-9]+|rfcomm[0-9]+)")


class SerialLink(TransportLink):
    async def set_baud(self, baud: int) -> None:
        if baud == self.baud or self.ended.done():
            return
        try:
            await cast(serialx.BaseSerialTransport, self._transport).reconfigure_port(baudrate=baud)
        except Exception as error:  # termios.error, pywintypes.error and OSError share no base
            self.close(f"The port refused {baud} baud: {error}")
        self.baud = baud


async def open_serial(path: str, baud: int, reset: bool = True) -> Link:
    link = SerialLink(f"{path} went away: the board was unplugged or switched off.")
    lines = {} if reset else dict.fromkeys(_MODEM_LINES, serialx.PinState.UNDEFINED)
    try:
        async with asyncio.timeout(OPEN_TIMEOUT_S):
            check_is_serial(path)
            await serialx.create_serial_connection(
                asyncio.get_running_loop(),
                lambda: link,
                path,
                baud,
                **lines,  # type: ignore[arg-type]
            )
    except PinbridgeError:
        raise
    except Exception as error:
        reason = await asyncio.to_thread(_explain, path, error)
        raise PinbridgeError(Code.OFFLINE, reason) from error
    link.baud = baud
    return link


_MODEM_LINES = ("dtr_on_open", "rts_on_open", "dtr_on_close", "rts_on_close")


def check_is_serial(path: str) -> None:
    if sys.platform == "win32":
        is_serial = re.fullmatch("COM[0-9]+", path) is not None
    else:
        is_serial = stat.S_ISCHR(Path(path).stat().st_mode) and bool(_SERIAL_DEVICE.fullmatch(path))
    if not is_serial:
        raise PinbridgeError(
            Code.OFFLINE, f"{path} is not a serial port. `list_ports` shows those there are."
        )


def other_holders(path: str) -> list[str]:
    """The other programs that have `path` open, where the OS tells."""
    holders = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(process.name) != os.getpid() and any(
                _points_at(descriptor, path) for descriptor in (process / "fd").iterdir()
            ):
                name = printable((process / "comm").read_text(errors="replace").strip(), 40)
                holders.append(f"{name} (process {process.name})")
    return holders


def _points_at(descriptor: Path, path: str) -> bool:
    try:
        return str(descriptor.readlink()) == path
    except OSError:
        return False


def _explain(path: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if isinstance(error, TimeoutError):
        return f"Opening {path} took over {OPEN_TIMEOUT_S:g} s. Unplug the board and try again."
    if number in (errno.ENOENT, errno.ENXIO, errno.ENODEV):
        return (
            f"{path} does not exist. Plug the board in with a cable that carries data; "
            "`list_ports` shows the ports there are."
        )
    denied = number in (errno.EACCES, errno.EPERM)
    if number == errno.EBUSY or (denied and sys.platform == "win32"):
        holder = " and ".join(other_holders(path)) or "another program"
        return f"{path} is held by {holder}. Close it, or its serial monitor."
    if denied:
        return (
            f"No permission to open {path}. Run `sudo usermod -aG {_group_of(path)} $USER`, "
            "then log out and in again."
        )
    return f"Cannot open {path}: {error}"


def _group_of(path: str) -> str:
    if sys.platform != "win32":
        with contextlib.suppress(OSError, KeyError):
            if (group := Path(path).group()) != "root":
                return group
    return "dialout"
