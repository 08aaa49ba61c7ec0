"""A hub's requests to switch off.

They jump the queue and need no approval, so the value written is always the gateway's own.
"""

import asyncio

from pinbridge.boards.gate import Gate
from pinbridge.boards.stopping import begin_stop, finish_stop, halt_firmware, include_the_rest
from pinbridge.errors import Code, PinbridgeError
from pinbridge.fleet.messages import MakeSafe, Stop
from pinbridge.gateway.wishes import Wishes
from pinbridge.hub.hub import Hub
from pinbridge.model import Json
from pinbridge.policy.levels import safe_drive
from pinbridge.policy.pins import pin_phrase


async def stop(hub: Hub, wishes: Wishes, order: Stop, visitor: str) -> Json:
    board, by = wishes.gate.board, f"{order.by}, through {visitor}"
    for number, safe in order.safe.items() if board.description else ():
        wishes.take(number, safe)
    attempts = begin_stop(board, by)
    hub.approvals.withdraw_all(board.name)
    hub.jobs.stop_on(board)
    reports = await finish_stop(board, attempts, by)
    unknown = [
        f"{report.get('name') or ', '.join(report.get('tools', ()))}: {report.get('reason')}"
        for report in reports
        if report["state"] != "safe"
    ]
    made_safe = [r["name"] for r in reports if r["state"] == "safe" and "name" in r]
    return {"safe": made_safe, "unknown": " ".join(unknown).removeprefix(": ")}


async def make_safe(wishes: Wishes, order: MakeSafe, visitor: str) -> Json:
    board = wishes.gate.board
    await wishes.gate.ready()
    wishes.take(order.pin, order.safe)
    pin = wishes.gate.policy.pins.resolve(order.pin)
    if not wishes.gate.policy.read_only:
        include_the_rest(board, only=pin.number)
    output = board.outputs.by_pin.get(pin.number)
    if output is None:
        if wishes.gate.policy.read_only or not pin.limits.allow or order.value:
            raise _refused(f"Pin {pin_phrase(pin)} was left as it is")
        return {"state": "safe"}
    if output.owner and output.owner.name != visitor and not output.due:
        return {"state": "taken_over"}
    own = safe_drive(output.pin, output.drive.mode)
    # It goes ahead even if the hub leaves meanwhile.
    report = await asyncio.shield(board.outputs.make_safe(output, f"{visitor} asked for that"))
    if own is None or (own.wire_level != order.value and own.mode is order.mode):
        raise _refused(f"Pin {pin_phrase(pin)} went to its own safe state, not to {order.value}")
    return report


async def halt(gate: Gate, visitor: str) -> Json:
    """The firmware's stop handler ends everything, so it waits for the last owner."""
    owners = gate.board.outputs.custom.values()
    others = any(by is None or not (by.ended or by.name == visitor) for by in owners)
    if others or (await gate.ready()).read_only:
        return {"halted": False}
    _, outcome = halt_firmware(gate.board)
    return {"halted": (await asyncio.shield(outcome))["state"] == "safe"}


def _refused(what: str) -> PinbridgeError:
    return PinbridgeError(
        Code.DENIED, f"{what}, because of the gateway's limits. Declare `safe` in its config."
    )
