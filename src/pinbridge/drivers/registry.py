"""Every protocol that detection can pick."""

from pinbridge.drivers.base import WireDriver
from pinbridge.drivers.emmcp import EmmcpDriver
from pinbridge.drivers.firmata import FirmataDriver
from pinbridge.drivers.mcpu import McpuDriver

DRIVERS: dict[str, type[WireDriver]] = {
    kind.protocol: kind for kind in (FirmataDriver, McpuDriver, EmmcpDriver)
}
