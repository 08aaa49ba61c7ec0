"""A stretch of one series as a few hundred summaries, however many samples it holds."""

import sqlite3
from collections.abc import Sequence
from itertools import accumulate, groupby

from pinbridge.history.resources import Stored
from pinbridge.history.rollups import (
    MINUTE_MS,
    SUMMARY_COLUMNS,
    WIDTHS_MS,
    Summary,
    merge,
    summarise,
)

ENOUGH_ROLLUPS = 300  # even for a chart; more would mean reading many more samples
PARTS_PER_BUCKET = 4
MAX_SAMPLES_PER_PART = 10_000

_ROLLUPS = "FROM rollups WHERE series = ? AND width_ms = ? AND start_ms >= ? AND start_ms < ?"
_SAMPLES = "FROM samples WHERE series = ? AND ms >= ? AND ms < ?"


def outline(
    db: sqlite3.Connection, series: Stored, start_ms: int, end_ms: int, buckets: int
) -> list[Summary]:
    """Summaries that cover the stretch exactly, or to whole minutes where only roll-ups remain."""
    start_ms, end_ms = max(start_ms, series.first_ms), min(end_ms, series.last_ms + 1)
    if start_ms >= end_ms:
        return []
    parts = []
    if start_ms < series.kept_from_ms:
        span = _floor(start_ms, MINUTE_MS), min(series.kept_from_ms, _ceil(end_ms, MINUTE_MS))
        widths = _widths(db, series.id, *span, MINUTE_MS, buckets) or [MINUTE_MS]
        parts += _cover(db, series.id, *span, widths, buckets)
    start_ms = max(start_ms, series.kept_from_ms)
    widths = _widths(db, series.id, start_ms, end_ms, series.finest_ms, buckets)
    return parts + _cover(db, series.id, start_ms, end_ms, widths, buckets)


def _widths(
    db: sqlite3.Connection, series_id: int, start_ms: int, end_ms: int, finest_ms: int, buckets: int
) -> list[int]:
    """From the finest width to the widest that still gives enough detail. None means samples."""
    wanted = min(buckets, ENOUGH_ROLLUPS)
    widths = [width for width in WIDTHS_MS if width >= finest_ms]
    while widths:
        (found,) = db.execute(
            f"SELECT count(*) FROM (SELECT 1 {_ROLLUPS} LIMIT ?)",
            (series_id, widths[-1], start_ms, end_ms, wanted),
        ).fetchone()
        if found == wanted:
            break
        widths.pop()
    return widths


def _cover(
    db: sqlite3.Connection,
    series_id: int,
    start_ms: int,
    end_ms: int,
    widths: Sequence[int],
    buckets: int,
) -> list[Summary]:
    """The widest roll-ups that fit, with narrower ones and then samples at the two ends."""
    if start_ms >= end_ms:
        return []
    if not widths:
        return _from_samples(db, (series_id, start_ms, end_ms), buckets * PARTS_PER_BUCKET)
    *narrower, width = widths
    inner_start_ms, inner_end_ms = _ceil(start_ms, width), _floor(end_ms, width)
    if inner_start_ms >= inner_end_ms:
        return _cover(db, series_id, start_ms, end_ms, narrower, 1)
    inner = db.execute(
        f"SELECT {SUMMARY_COLUMNS} {_ROLLUPS}", (series_id, width, inner_start_ms, inner_end_ms)
    )
    before = _cover(db, series_id, start_ms, inner_start_ms, narrower, 1)
    after = _cover(db, series_id, inner_end_ms, end_ms, narrower, 1)
    return [*before, *map(Summary._make, inner), *after]


def _from_samples(db: sqlite3.Connection, span: tuple[int, int, int], parts: int) -> list[Summary]:
    (count,) = db.execute(f"SELECT count(*) {_SAMPLES}", span).fetchone()
    rows = db.execute(f"SELECT ms * 1000 + us, value {_SAMPLES}", span)
    summaries = []
    while chunk := rows.fetchmany(min(max(1, count // parts), MAX_SAMPLES_PER_PART)):
        summaries.append(summarise(*zip(*chunk, strict=True)))
    return summaries


def extremes(parts: Sequence[Summary], points: int) -> list[tuple[int, float]]:
    """At most `points` real samples: each bucket's lowest and highest, so no spike is lost."""
    if sum(min(part.samples, 2) for part in parts) > points:
        parts = _into_buckets(parts, points // 2)
    found = {(part.low_us, part.low) for part in parts}
    return sorted(found.union((part.high_us, part.high) for part in parts))


def _into_buckets(parts: Sequence[Summary], buckets: int) -> list[Summary]:
    """Half by time and half by count, so neither a short burst nor a long slow stretch is lost."""
    if not buckets:
        return []
    start_us = parts[0].first_us
    span_us = parts[-1].first_us - start_us + 1
    before = [0, *accumulate(part.samples for part in parts)]

    def bucket(index: int) -> int:
        share = (parts[index].first_us - start_us) / span_us + before[index] / before[-1]
        return int(share / 2 * buckets)

    return [merge(parts[i] for i in group) for _, group in groupby(range(len(parts)), bucket)]


def _floor(time_ms: int, width_ms: int) -> int:
    return time_ms // width_ms * width_ms


def _ceil(time_ms: int, width_ms: int) -> int:
    return -_floor(-time_ms, width_ms)
