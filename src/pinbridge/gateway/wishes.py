"""A hub's own `safe` and `max_on_s`, taken on so that they hold when that hub is gone."""

from dataclasses import replace

from pinbridge.boards.gate import Gate
from pinbridge.config.settings import BoardSettings, PinSettings
from pinbridge.errors import PinbridgeError
from pinbridge.model import OUTPUT_MODES, Limits, Pin
from pinbridge.policy.levels import request_to_drive, safe_drive
from pinbridge.policy.rules import Policy


class Wishes:
    """One hub's, for one board. They add to the gateway's limits, and never loosen one."""

    def __init__(self, own: Gate) -> None:
        self.gate = self._own = own
        self._limits: dict[int, Limits] = {}

    def take(self, alias: object, safe: int | None, max_on_s: float | None = None) -> None:
        policy = self._own.policy
        pin = policy.pins.find(alias)
        if pin is None:
            return
        before = self._limits.get(pin.number, Limits())
        if safe in (None, before.safe) or not _could_be_written(policy, pin, safe):
            safe = before.safe
        wished = Limits(safe=safe, max_on_s=None if max_on_s == pin.limits.max_on_s else max_on_s)
        if wished == before:
            return
        self._limits[pin.number] = wished
        if self.gate is self._own:
            self.gate = self._own.with_more_rules(self._rules)
            # So that a stop at the gateway uses these safe values too.
            self.gate.board.gates.append(self.gate)
        self.gate.rules_changed()

    def withdraw(self) -> None:
        if self.gate is not self._own:
            self.gate.board.gates.remove(self.gate)

    def _rules(self) -> list[BoardSettings]:
        own = self._own
        pins = tuple(
            PinSettings(str(number), limits)
            for number, limits in self._limits.items()
            if number in own.policy.pins.by_number
        )
        return [BoardSettings(own.id, own.board.address, pins=pins)]


def _could_be_written(policy: Policy, pin: Pin, safe: int | None) -> bool:
    """Safe writes pass no gate, so a hub may only choose a value that it could hold anyway."""
    if pin.limits.safe is not None or pin.limits.max_on_s:
        return False
    wished = replace(pin, limits=replace(pin.limits, safe=safe))
    drives = filter(None, (safe_drive(wished, mode) for mode in pin.modes & OUTPUT_MODES))
    requests = (request_to_drive(wished, drive, 0) for drive in drives)
    try:
        return not any(policy.decide(r.tool.name, r.arguments).needs_approval for r in requests)
    except PinbridgeError:
        return False
