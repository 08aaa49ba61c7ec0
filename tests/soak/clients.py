"""The soak's clients. `call` gives (result, error), and one of the two is None."""

import asyncio
import itertools
import json
import sys

from pinbridge import AsyncClient, PinbridgeError

KILLED = {"code": "client killed", "may_have_run": True}
HUB_DIED = {"code": "hub killed", "may_have_run": True}


class ApiClient:
    async def start(self):
        self._client = await AsyncClient().open()

    async def call(self, device, tool, arguments):
        try:
            return await self._client.board(device).call(tool, **arguments), None
        except PinbridgeError as error:
            return None, error.to_json()

    async def end(self):
        await self._client.close()


class StdioClient:
    """The real `pinbridge` command, with several requests in flight."""

    def __init__(self):
        self._ids = itertools.count()
        self._waiting = {}
        self._running = asyncio.Event()

    async def start(self):
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "pinbridge"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        self._reading = asyncio.create_task(self._read())
        about = {"name": "soak", "version": "1"}
        opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}
        await self._request("initialize", opening)
        self._send({"method": "notifications/initialized"})
        self._running.set()

    async def call(self, device, tool, arguments):
        await self._running.wait()
        wrapped = {"device": device, "tool": tool, "arguments": arguments}
        reply = await self._request("tools/call", {"name": "call_tool", "arguments": wrapped})
        if reply is None:
            return None, KILLED
        if "error" in reply:
            died = "hub ended" in reply["error"]["message"]
            return None, HUB_DIED if died else {**HUB_DIED, **reply["error"], "code": "internal"}
        content = reply["result"]["structuredContent"]
        return (None, content) if reply["result"].get("isError") else (content, None)

    async def end(self):
        self._running.clear()
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()
        await self._reading
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_result(None)
        self._waiting.clear()

    def _request(self, method, params):
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "method": method, "params": params})
        return self._waiting[number]

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self):
        while (line := await self.process.stdout.readline()).endswith(b"\n"):
            message = json.loads(line)
            # A second reply to one request raises here.
            if "method" not in message and not (reply := self._waiting.pop(message["id"])).done():
                reply.set_result(message)
