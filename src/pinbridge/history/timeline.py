"""The gaps, events and calls around a stretch of samples."""

import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from pinbridge.text import printable

MAX_GAPS = 500
MAX_EVENTS = 18
MAX_CALLS = 12
MAX_TEXT = 160

_GAPS = "FROM gaps WHERE device_id = ? AND resource_name = ? AND end_ms >= ? AND start_ms < ?"
_EVENTS = """
SELECT timestamp_ms AS at, kind, text, resource_name FROM events WHERE device_id = :device
"""
# The condition is that of the index actions_by_time: reads explain nothing.
_CALLS = """
SELECT started_at_ms AS at, 'call', tool_name || ' ' || coalesce(params_json, '')
    || CASE status WHEN 'ok' THEN '' ELSE ' (' || status || ')' END, ''
FROM mcp_u_tool_calls WHERE device_id = :device
    AND tool_name NOT GLOB 'get_*' AND tool_name NOT GLOB 'read_*' AND tool_name NOT GLOB '*_read'
"""


class StoredGap(NamedTuple):
    start_ms: float
    end_ms: float
    missed: int | None
    reason: str


class Mark(NamedTuple):
    at_ms: float
    kind: str
    text: str
    resource: str


def gaps(
    db: sqlite3.Connection, device: str, resource: str, start_ms: int, end_ms: int
) -> tuple[list[StoredGap], int, int]:
    """The longest gaps, longest first; how many there are; and the samples known to be missed."""
    span = device, resource, start_ms, end_ms
    count, missed = db.execute(f"SELECT count(*), total(missed) {_GAPS}", span).fetchone()
    rows = db.execute(
        f"SELECT start_ms, end_ms, missed, reason {_GAPS} ORDER BY start_ms - end_ms LIMIT ?",
        (*span, MAX_GAPS),
    )
    return [StoredGap(*row) for row in rows], count, int(missed)


def marks(
    db: sqlite3.Connection, device: str, start_ms: int, end_ms: int, moments_ms: Sequence[int]
) -> tuple[list[Mark], bool]:
    """Events and calls, and whether some were left out for those just before `moments_ms`."""
    found: set[tuple[Any, ...]] = set()
    cut = False
    for select, owner, most in (
        (_EVENTS, device, MAX_EVENTS),
        (_EVENTS, "", MAX_EVENTS),  # the host's own, such as its clock being set
        (_CALLS, device, MAX_CALLS),
    ):
        latest = f"{select} AND at >= :start AND at < :end ORDER BY at DESC LIMIT :most"
        values = {"device": owner, "start": start_ms, "end": end_ms, "most": most + 1}
        rows = db.execute(latest, values).fetchall()
        if len(rows) > most:
            cut, values["most"] = True, most // (len(moments_ms) + 1)
            del rows[most // (len(moments_ms) + 1) :]
            for moment_ms in moments_ms:
                rows += db.execute(latest, {**values, "end": moment_ms + 1})
        found.update(rows)
    return [
        Mark(at_ms, kind, printable(text, MAX_TEXT), resource)
        for at_ms, kind, text, resource in sorted(found)
    ], cut
