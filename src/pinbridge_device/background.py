"""Serving under asyncio. Only a firmware that does so loads this."""

import asyncio

from pinbridge_device.runtime import MICROPYTHON

if not MICROPYTHON:
    from pinbridge_device.interfaces import Any, const
    from pinbridge_device.server import Server

_LONGEST_WAIT_US = const(2000)


async def keep_polling(server: Server) -> None:
    while True:
        await asyncio.sleep(min(server.poll(), _LONGEST_WAIT_US) / 1_000_000)


def run_beside(server: Server, main: Any) -> None:
    async def both() -> None:
        await asyncio.gather(keep_polling(server), main)

    asyncio.run(both())
