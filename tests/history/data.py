"""Made-up history for tests."""

import contextlib
import sqlite3

from pinbridge.history import History
from pinbridge.history.records import Run, Series
from pinbridge.history.report import report

START_US = 1_700_000_040_000_000  # on a whole minute
START_MS = START_US // 1000
ALWAYS = (0, 4 * 10**12)


def run(values, period_s=1.0, first=0, resource="light", device="bench", unit=""):
    times_us = [START_US + round((first + n) * period_s * 1e6) for n in range(len(values))]
    return Run(Series(device, resource, unit, period_s=period_s), times_us, values)


def opened(folder, **environ):
    return contextlib.closing(History(folder, environ))


async def rows(history, sql, *values):
    return await history.read(lambda db: db.execute(sql, values).fetchall())


async def ask(history, span_ms=ALWAYS, points=60, plot=False, resource="light"):
    return await history.read(lambda db: report(db, "bench", resource, span_ms, points, plot))


def add_call(history, tool="gpio_write", started_s=START_US / 1e6, **fields):
    usual = {"arguments": {"pin": 5}, "result": {}, "error": None, "status": "ok"}
    history.add_call(
        device="bench", tool=tool, started_s=started_s, latency_ms=1, client="me", **usual | fields
    )


def mcpu_client_file(path, samples=30):
    """The columns that mcpu-client documents, beside some that it does not."""
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            """
            PRAGMA journal_mode = WAL;
            CREATE TABLE mcp_u_observations (id TEXT PRIMARY KEY, timestamp_ms, device_id,
                resource_name, observation_type, value_num, value_text, unit, source);
            CREATE TABLE mcp_u_tool_calls (id TEXT, started_at_ms, device_id, tool_name,
                params_json, result_json, error_json, status, latency_ms);
            CREATE TABLE mcp_u_buffer_drains (id TEXT, started_at_ms, device_id, resource_name,
                returned_count, status);
            INSERT INTO mcp_u_observations VALUES
                ('text', 1700000040000, 'esp32', 'name', 'text', NULL, 'hello', NULL, 'call');
            INSERT INTO mcp_u_tool_calls VALUES
                ('a', 1700000040000, 'esp32', 'gpio_write', '{"pin":2}', '{}', NULL, 'ok', 17),
                ('b', 1700000040000, 'esp32', 'gpio_write', '{"pin":2}', '{}', NULL, 'ok', 17);
            INSERT INTO mcp_u_buffer_drains VALUES ('a', 1700000040000, 'esp32', 'touch', 20, 'ok');
            """
        )
        db.executemany(
            "INSERT INTO mcp_u_observations VALUES"
            " (?, ?, 'esp32', 'touch', 'buffer_sample', ?, NULL, 'raw', 'poll')",
            [(str(n), START_MS + n // 2 * 200, n) for n in range(samples)],
        )
    return path
