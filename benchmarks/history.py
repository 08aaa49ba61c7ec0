"""History at 1M and 10M samples: ingest, disk, queries, memory, and what logging adds to a call.

mcpu-client's figures were measured once, at 1M samples; it is not run here. The baseline in this
run is one plain SQLite table with an index on time, holding the same 1M samples.
"""

import asyncio
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.harness import median_ms, print_table
from pinbridge.history import History
from pinbridge.history.records import Record, Run, Series
from pinbridge.history.report import report
from pinbridge.history.sql import run_query
from pinbridge.history.timing.base import Window
from pinbridge.history.track import Track

SIZES = (1_000_000, 10_000_000)
STEP_S = 0.1  # of the boards' time
SUMMARY = "SELECT * FROM device_signal_summary"
LATEST = "SELECT * FROM latest_observations LIMIT 20"


class Feed:
    """A 4 kHz stream of ADC counts, and a 1 kHz ring of scaled values whose reads half overlap."""

    STREAM = Series("bench", "light", period_s=0.00025)
    RING = Series("bench", "temperature", "°C", "buffer", period_s=0.001)

    def __init__(self, history: History, add: Callable[..., None]) -> None:
        dice = random.Random(1)
        self._counts = [dice.randrange(1024) for _ in range(400 * 101)]
        self._scaled = [round(count * 0.4888, 6) for count in self._counts]
        self._stream, self._ring = Track(add, history.clock), Track(add, history.clock)
        self._began_s = history.clock.now() - 3000
        self._step = 0

    @property
    def stored(self) -> int:
        return self._stream.stored + self._ring.stored

    def step(self) -> None:
        step = self._step = self._step + 1
        now_s = self._began_s + step * STEP_S
        first = step * 400 % len(self._counts)
        self._stream.add_streamed(self.STREAM, self._counts[first : first + 400], step * 400, now_s)
        newest = range(step * 100, step * 100 + 200)
        ring = [self._scaled[n % len(self._scaled)] for n in newest]
        self._ring.add_window(Window(list(ring), 0.001, now_s - 0.002, now_s), {self.RING: ring})


async def median_of(action: Callable[[], Awaitable[object]], count: int = 9) -> str:
    times = []
    for _ in range(count):
        began = time.perf_counter()
        await action()
        times.append((time.perf_counter() - began) * 1000)
    return f"{statistics.median(times):.1f} ms"


async def measure(history: History, feed: Feed, size: int) -> dict[str, str]:
    assert history.writer
    before, began = feed.stored, time.perf_counter()
    while feed.stored < size:
        feed.step()
        if history.writer.backlog > 0.1:
            await history.flush()
    await history.flush()
    rate = (feed.stored - before) / (time.perf_counter() - began)

    def sql(text: str) -> Callable[[], Awaitable[dict]]:
        return lambda: history.read(lambda db: run_query(db, text, 500, 60))

    held = (await sql(SUMMARY)())["rows"]
    assert sum(row["sample_count"] for row in held) == feed.stored
    first_ms, last_ms = held[0]["first_seen_ms"], held[0]["last_seen_ms"] + 1
    [pages] = await history.read(lambda db: db.execute("PRAGMA page_count").fetchone())

    def ask(span_ms: tuple[int, int], plot: bool = False) -> Callable[[], Awaitable[dict]]:
        return lambda: history.read(lambda db: report(db, "bench", "light", span_ms, plot=plot))

    spans = [(last_ms - int(1000 * 1.3**power), last_ms) for power in range(29)]
    slowest = max([await median_of(ask(span), 3) for span in spans], key=lambda t: float(t[:-3]))
    return {
        "ingest": f"{rate:,.0f}/s",
        "disk": f"{pages * 4096 / feed.stored:.1f} B",
        "summary": await median_of(sql(SUMMARY)),
        "latest": await median_of(sql(LATEST)),
        "history": await median_of(ask((first_ms, last_ms))),
        "slowest": slowest,
        "chart": await median_of(ask((first_ms, last_ms), plot=True)),
        "memory": f"{psutil.Process().memory_info().rss / 2**20:.0f} MB",
    }


async def logging_cost(history: History, count: int = 10_000) -> tuple[float, float]:
    """Milliseconds for a call: on the event loop, and in all with the writer's share."""
    began_cpu, began = time.process_time(), time.thread_time()
    for _ in range(count):
        history.add_call(
            device="bench",
            tool="gpio_write",
            arguments={"pin": 13, "value": True},
            result={"pin": 13, "name": "led", "value": True, "confirmed": True},
            error=None,
            status="ok",
            started_s=time.time(),
            latency_ms=1.0,
            client="benchmark",
        )
    on_loop = time.thread_time() - began
    await history.flush()
    return on_loop / count * 1000, (time.process_time() - began_cpu) / count * 1000


def plain_table(history: History, path: Path) -> dict[str, str]:
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE plain (timestamp_ms, device_id, resource_name, value_num, unit, source);"
            "CREATE INDEX by_time ON plain (timestamp_ms);"
        )

        def add(*records: Record) -> None:
            for series, times_us, values in (r for r in records if isinstance(r, Run)):
                db.executemany(
                    "INSERT INTO plain VALUES (?3 / 1000, ?1, ?2, ?4, ?5, ?6)",
                    [
                        (*series[:2], *pair, *series[2:4])
                        for pair in zip(times_us, values, strict=True)
                    ],
                )

        feed, began = Feed(history, add), time.perf_counter()
        while feed.stored < SIZES[0]:
            with db:
                for _ in range(100):
                    feed.step()
        rate = feed.stored / (time.perf_counter() - began)
        queries = {
            "summary": "SELECT count(*), min(value_num), max(value_num), avg(value_num) FROM plain"
            " GROUP BY device_id, resource_name",
            "latest": "SELECT * FROM plain ORDER BY timestamp_ms DESC LIMIT 20",
            "history": "SELECT count(*), min(value_num), max(value_num), avg(value_num) FROM plain"
            " WHERE resource_name = 'light' GROUP BY timestamp_ms / 7000",
        }
        timed = {
            name: f"{median_ms(lambda sql=sql: db.execute(sql).fetchall(), 1, 1):.1f} ms"
            for name, sql in queries.items()
        }
    disk = path.stat().st_size / feed.stored
    return {"ingest": f"{rate:,.0f}/s", "disk": f"{disk:.1f} B", **timed}


ROWS = (
    ("ingest", "Ingest, with timing, de-duplication and roll-ups", "200,000/s", "20,000/s"),
    ("disk", "Disk for a sample", "24 B", "489 B"),
    ("summary", "`device_signal_summary`", "20 ms", "575 ms"),
    ("latest", "20 latest observations", "5 ms", "328 ms"),
    ("history", "`history`, everything", "100 ms", ""),
    ("slowest", "`history`, the slowest of 29 spans", "100 ms", ""),
    ("chart", "`history`, everything, with a chart", "", ""),
    ("memory", "Memory of the process", "flat", ""),
)


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(History(Path(folder), {})) as history:
        feed = Feed(history, history.add)
        columns = [await measure(history, feed, size) for size in SIZES]
        on_loop_ms, in_all_ms = await logging_cost(history)
        columns.append(plain_table(history, Path(folder, "plain.db")))
    rows = [
        (title, target, *(column.get(key, "") for column in columns), peer)
        for key, title, target, peer in ROWS
    ]
    cost = f"{on_loop_ms:.3f} ms ({in_all_ms:.3f} with the writer)"
    rows.append(("Logging a call", "0.1 ms", "", cost, "", ""))
    print_table(("", "Target", "1M", "10M", "Plain table, 1M", "mcpu-client, 1M"), rows)


if __name__ == "__main__":
    asyncio.run(main())
