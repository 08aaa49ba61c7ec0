"""Requests as plain JSON-RPC lines, which every MCP-U firmware takes."""

from collections.abc import Awaitable, Callable, Iterator

from pinbridge.drivers.mcpu.channel import SPLITTING, Channel
from pinbridge.drivers.mcpu.exchange import Answer, Exchange, Miss
from pinbridge.errors import Code, PinbridgeError
from pinbridge.model import Guard, Json, Pin
from pinbridge.wire.mcpu import MAX_ID, encode_request
from pinbridge.wire.mcpu_values import Key

PROBE_ID = 1
KNOCK_INTERVAL_S = 0.4
SLOW_LOOP_S = 2.5  # asking again sooner would overflow a sketch that waits in its loop
SPLITS_AS_PROOF = 3
FIRST_PAUSE_S = 0.125
MAX_PAUSE_S = 1.0
MAX_DIFFERING_ANSWERS = 6
TOO_SLOW_TO_REPEAT_S = 1.5  # the handshake would run out of time


class PlainChannel(Channel):
    patience_s = SLOW_LOOP_S

    def __init__(self, exchange: Exchange, turns: Iterator[int]) -> None:
        super().__init__(exchange)
        self._turns = turns
        self._splits = 0

    async def read(self, method: str, pin: Pin) -> Json:
        return await self.invoke(method, {"pin": pin.number}, writes=False)

    async def write(
        self, method: str, pin: Pin, field: str, level: int, guard: Guard | None
    ) -> Json:
        return await self.invoke(method, {"pin": pin.number, field: level}, writes=True)

    async def knock(self) -> Answer:
        """Ask a board that may still be booting for `get_info`, and take the first answer."""
        return await self._insist(
            lambda: self._method("get_info", {}),
            KNOCK_INTERVAL_S,
            self._on_handshake_miss,
            max_patience_s=KNOCK_INTERVAL_S,
            any_answer=True,
        )

    async def twice_alike(
        self, ask: Callable[[], Awaitable[Json]], gist: Callable[[Json], object]
    ) -> Json:
        """For answers that are kept: damage to one would last as long as the connection."""
        seen: list[object] = []
        while True:
            result = await ask()
            enough = len(seen) == MAX_DIFFERING_ANSWERS
            if gist(result) in seen or enough or self.exchange.took_s > TOO_SLOW_TO_REPEAT_S:
                return result
            seen.append(gist(result))

    async def ask_gently(self, method: str, params: Json) -> Answer:
        """`ask`, for a Pinbridge library, which can take a long line in pieces."""
        return await self._insist(lambda: self._method(method, params), on_miss=self._slow_down)

    def _method(self, method: str, params: Json, hold: bool = False) -> tuple[Key, bytes]:
        request_id = PROBE_ID + 1 + next(self._turns) % (MAX_ID - PROBE_ID)
        return request_id, encode_request(request_id, method, params)

    def _on_handshake_miss(self, miss: Miss) -> None:
        # Stray bytes from detection earn a few errors too, but not request after request.
        self._splits = self._splits + 1 if miss is Miss.SPLIT else 0
        if self._splits == SPLITS_AS_PROOF:
            raise PinbridgeError(
                Code.BOARD_ERROR, f"The board answers each request with parse errors. {SPLITTING}"
            )

    def _slow_down(self, miss: Miss) -> None:
        # A line that overflows the receive buffer loses its end, so nothing comes back.
        if miss is Miss.SILENT:
            self.exchange.pause_s = min(2 * (self.exchange.pause_s or FIRST_PAUSE_S), MAX_PAUSE_S)
