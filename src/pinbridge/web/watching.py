"""Reads the pins that a person chose to watch, for as long as a page goes on asking."""

import asyncio
import time

from pinbridge.boards.caller import Caller, Owner
from pinbridge.errors import Code, PinbridgeError
from pinbridge.model import Mode, Pin
from pinbridge.vocabulary import ADC_READ, GPIO_READ
from pinbridge.web.signals import Signals

PERIOD_S = 0.2
LAPSE_S = 2.0
MAX_WATCHES = 32

Key = tuple[Signals, int]


class Watches:
    def __init__(self, name: str) -> None:
        self.problems: dict[Key, str] = {}
        self._caller = Caller(Owner(name), background=True)
        self._wanted_until: dict[Key, float] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def renew(self, signals: Signals, number: int) -> None:
        key = signals, number
        if key not in self._wanted_until:
            if len(self._wanted_until) >= MAX_WATCHES:
                return
            task = asyncio.create_task(self._follow(key))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._wanted_until[key] = time.monotonic() + LAPSE_S

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _follow(self, key: Key) -> None:
        try:
            while time.monotonic() < self._wanted_until[key]:
                try:
                    await self._read(*key)
                    self.problems.pop(key, None)
                except PinbridgeError as error:
                    self.problems[key] = error.message
                await asyncio.sleep(PERIOD_S)
        finally:
            del self._wanted_until[key]
            self.problems.pop(key, None)

    async def _read(self, signals: Signals, number: int) -> None:
        gate = signals.gates[0]
        pin = (await gate.ready()).pins.resolve(number)
        tool = reader_of(signals, pin)
        if tool is None:
            raise PinbridgeError(
                Code.PIN_IN_USE, "It is an output or off limits, so it is not read."
            )
        result = await gate.call(tool, {"pin": number}, self._caller)
        signals.take_reading(pin, tool, result, PERIOD_S)


def reader_of(signals: Signals, pin: Pin) -> str | None:
    """The tool that reads an input, if every client's limits allow it."""
    if pin.number in signals.board.outputs.by_pin or not pin.modes & {
        Mode.ANALOG,
        Mode.INPUT,
        Mode.PULLUP,
    }:
        return None
    tool = ADC_READ.name if Mode.ANALOG in pin.modes else GPIO_READ.name
    try:
        decisions = [gate.policy.decide(tool, {"pin": pin.number}) for gate in signals.gates]
    except PinbridgeError:
        return None
    return None if any(decision.needs_approval for decision in decisions) else tool
