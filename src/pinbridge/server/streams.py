"""MCP's stdio transport, on the hub's channel to one relay."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, cast

from mcp.server.stdio import stdio_server

from pinbridge.hub.session import Session
from pinbridge.server.app import PinbridgeServer
from pinbridge.server.front import Front


class _Lines:
    """The little of a text file that the SDK's transport uses, with no thread behind it."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        try:
            while line := await self._reader.readline():
                yield line.decode(errors="replace")
        except ConnectionError:
            return

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        try:
            await self._writer.drain()
        except ConnectionError:
            return  # the reader sees the same, and ends the session


async def serve_mcp(
    session: Session, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    front = Front(session)
    server = PinbridgeServer(lambda _: front, front.toolset.instructions)
    lines = cast(Any, _Lines(reader, writer))
    async with stdio_server(lines, lines) as (read_stream, write_stream):
        await server.run(read_stream, write_stream, server.create_initialization_options())
