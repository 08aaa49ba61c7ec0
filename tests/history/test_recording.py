"""The collectors, on simulated boards and on a stand-in for stock MCP-U firmware."""

import asyncio
import contextlib
import itertools
import time
from functools import partial

import pytest

from pinbridge.boards.board import State
from pinbridge.errors import Code
from pinbridge.events import Samples
from pinbridge.history.records import Schedule
from pinbridge.history.track import Track
from pinbridge.recording.source import Source
from pinbridge.virtual.serve import on_pty, on_tcp
from tests.history.data import opened, rows, run
from tests.mcpu.stock import RefusedError, StockMcpu, StockPin, StockTool
from tests.rig.avr import EmulatedBoard
from tests.support import failure, local_client, until


async def stored(client, resource, at_least, device="bench"):
    """The resource's values, once there are enough."""

    async def enough():
        sql = (
            "SELECT value_num FROM mcp_u_observations WHERE device_id = ? AND resource_name = ?"
            " ORDER BY timestamp_us"
        )
        await asyncio.sleep(0.05)
        values = [row[0] for row in await rows(client.hub.history, sql, device, resource)]
        return len(values) >= at_least and values

    return await until(enough)


async def check_counts_on(client, resource, values):
    """The board counts up, so each value must be the next, unless a gap owns up to a stall."""
    steps = [b - a for a, b in itertools.pairwise(values)]
    assert min(steps) == 1
    gaps = (await client.op("history", resource=resource))["gaps"]
    assert sum(step > 1 for step in steps) <= len(gaps)


@contextlib.asynccontextmanager
async def stock(read_only=False, **firmware):
    async with (
        on_pty(partial(StockMcpu, **firmware)) as (port, board),
        local_client(f"bench={port}?protocol=mcpu", read_only=read_only) as client,
    ):
        await client.op("list_devices")
        yield client, board


def touch_tool(timestamps, poll_ms=150):
    """The tutorial's ring of 20, at 25 ms."""
    began = time.monotonic()

    def read_touch(_):
        taken = int((time.monotonic() - began) / 0.025)
        ring = list(range(max(0, taken - 20), taken))
        return {
            "type": "buffer",
            "resource": "touch_gpio4",
            "sample_interval_ms": 25,
            "values": ring,
            "touched": [n % 2 == 0 for n in ring],
            **({"timestamps": [n * 25 for n in ring]} if timestamps else {}),
        }

    return StockTool("read_touch", "Touch", read_touch, poll_ms)


@pytest.mark.parametrize("timestamps", [True, False])
async def test_a_polled_buffer_is_stored_once_whoever_else_reads_it(timestamps):
    async with stock(tools=[touch_tool(timestamps)]) as (client, _):
        await stored(client, "touch_gpio4", 10)
        await client.call("read_touch")
        values = await stored(client, "touch_gpio4", 40)
        await check_counts_on(client, "touch_gpio4", values)
        touched = await stored(client, "touch_gpio4.touched", 40)
        assert touched[:40] == [value % 2 == 0 for value in values[:40]]
        health = "SELECT ok_count > 2, error_count FROM buffer_drain_health WHERE resource_name = ?"
        assert await rows(client.hub.history, health, "touch_gpio4") == [(1, 0)]
        assert await rows(client.hub.history, "SELECT count(*) FROM mcp_u_tool_calls") == [(1,)]


async def test_polling_leaves_nothing_for_a_stop_to_doubt():
    async with stock(tools=[touch_tool(True)]) as (client, _):
        await stored(client, "touch_gpio4", 2)
        assert (await client.op("stop_all"))["all_safe"]


@pytest.mark.parametrize("timestamps", [True, False])
async def test_a_new_host_goes_on_where_the_last_stopped(timestamps):
    async with on_tcp(partial(StockMcpu, tools=[touch_tool(timestamps)])) as (address, _):
        for enough in (25, 45):
            async with local_client(f"bench={address}?protocol=mcpu") as client:
                await client.op("list_devices")
                values = await stored(client, "touch_gpio4", enough)
                await check_counts_on(client, "touch_gpio4", values)


@pytest.mark.parametrize("esp32", [True, False])
async def test_buffered_pins_are_drained_whether_or_not_they_are_advertised(esp32):
    pins = [
        StockPin(34, "ramp", "adc_input", "", 20, 30, itertools.count().__next__),
        StockPin(35, "flat", "adc_input", "", 20, 30, 7),
        StockPin(36, "plain", "adc_input"),
    ]
    async with stock(esp32=esp32, pins=pins) as (client, board):
        ramp = await stored(client, "ramp", 60)
        await check_counts_on(client, "ramp", ramp)
        answer = await client.op("history", resource="flat", points=5000)
        count, span_s = answer["stats"]["count"], answer["series"][-1][0]
        missed = sum(gap["missed"] for gap in answer["gaps"])
        assert count + missed == pytest.approx(span_s / 0.03 + 1, abs=3)
        assert count > 30
        assert sum(request.get("params", {}).get("pin") == 36 for request in board.requests) <= 1


async def test_an_undeclared_buffer_is_measured_by_its_values_when_it_has_no_count(monkeypatch):
    monkeypatch.setattr(StockMcpu, "_get_pin_summary", lambda self, params: {"samples": 65535})
    pins = [StockPin(54, "ramp", "adc_input", "", 20, 50, itertools.count().__next__)]
    async with stock(pins=pins) as (client, _):
        await check_counts_on(client, "ramp", await stored(client, "ramp", 30))
        series = (await client.op("history", resource="ramp", points=5000))["series"]
        assert series[-1][0] == pytest.approx((series[-1][1] - series[0][1]) * 0.05, abs=0.15)


async def test_numeric_fields_of_a_polled_tool_are_stored_and_its_errors_shown():
    answers = iter([{"temperature_c": 24.8, "air": {"wet": True}, "name": "LM35", "bad": None}] * 2)

    def read(_):
        for answer in answers:
            return answer
        raise RefusedError("Sensor not connected")

    async with stock(tools=[StockTool("weather", "", read, 50)]) as (client, _):
        assert await stored(client, "weather.air.wet", 2) == [1, 1]
        assert (await client.op("history", resource="Temperature_C"))["stats"]["mean"] == 24.8
        either = await failure(client.op("history", resource="weather"))
        assert "These fit: weather.air.wet on bench, weather.temperature_c" in either.message
        await until(client.hub.recorder.describe)
        [entry] = (await client.op("memory_status"))["recordings"]
        assert "Sensor not connected" in entry["problem"]


@pytest.mark.parametrize(
    "fields",
    [
        {"values": []},
        {"values": [1, None, "x", 4], "timestamps": [9, "a", 3, 2], "resource": 5},
        {"values": [1, 4], "timestamps": [5, 5], "sample_interval_ms": -1},
        {"values": [1, 4], "timestamps": [1e299, 1e299], "sample_interval_ms": 1e299},
    ],
)
async def test_an_odd_buffer_stores_what_it_can(fields, caplog):
    tool = StockTool("odd", "", lambda _: {"type": "buffer", **fields})
    async with stock(tools=[tool]) as (client, _):
        await client.op("record", pin="light", rate_hz=0)  # returns once the recorder is ready
        await client.call("odd")
        found = await rows(
            client.hub.history,
            "SELECT value_num FROM mcp_u_observations WHERE resource_name = 'odd'",
        )
    assert found == ([(1,), (4,)] if fields["values"] else [])
    assert not caplog.records


async def test_a_buffer_that_is_still_empty_gives_no_samples():
    empty = {"type": "buffer", "resource": "touch", "sample_interval_ms": 200}
    answers = iter([empty, empty | {"values": [5]}])
    tool = StockTool("read_touch", "", lambda _: next(answers, empty), 20)
    async with stock(pins=[], tools=[tool]) as (client, _):
        await stored(client, "touch", 1)
        assert await rows(client.hub.history, "SELECT resource_name FROM series") == [("touch",)]


async def test_timestamps_from_micros_are_not_taken_for_milliseconds():
    burst = {"sample_interval_ms": 2, "values": [1, 2, 3], "timestamps": [7000, 9004, 11000]}
    tool = StockTool("burst", "", lambda _: {"type": "buffer", **burst}, 20)
    async with stock(tools=[tool]) as (client, _):
        await stored(client, "burst", 3)
        series = (await client.op("history", resource="burst"))["series"]
        assert series[-1][0] - series[0][0] == pytest.approx(0.004, abs=0.0001)


async def test_sequence_numbers_tell_equal_values_apart():
    flat = {"type": "buffer", "sample_interval_ms": 5, "values": [7] * 4}
    firsts = iter([100, 101, 101, 104])
    tool = StockTool("flat", "", lambda _: flat | {"seq": count_from(next(firsts, 104))}, 50)

    def count_from(first):
        return list(range(first, first + 4))

    async with stock(tools=[tool]) as (client, _):
        assert await stored(client, "flat.seq", 8) == list(range(100, 108))


async def test_a_count_that_is_read_late_is_wound_back_to_its_buffer(monkeypatch):
    """Other pins' buffers may be read in between. A repeating signal would then be doubled."""
    ask, add_window, ahead = Source.ask, Track.add_window, []

    async def ask_late(self, gate, tool, arguments):
        await asyncio.sleep(0.3 if tool == "get_pin_summary" else 0)
        return await ask(self, gate, tool, arguments)

    def compare(self, window, columns):
        ahead.append(window.taken - max(window.values, default=0))
        return add_window(self, window, columns)

    monkeypatch.setattr(Source, "ask", ask_late)
    monkeypatch.setattr(Track, "add_window", compare)
    pins = [StockPin(34, "ramp", "adc_input", "", 20, 50, itertools.count(1).__next__)]
    async with stock(esp32=True, pins=pins):
        await until(lambda: len(ahead) > 4)
    assert min(map(abs, ahead)) <= 1


async def test_a_pin_is_found_by_label_after_its_board_is_gone_or_it_is_renamed(home):
    pins = [StockPin(54, "light", "adc_input", "", 20, 10, 7)]
    async with stock(pins=pins) as (client, _):
        await stored(client, "light", 1)
    async with local_client() as client:
        for label in ("a0", 54):
            assert (await client.op("history", resource=label))["resource"] == "light"
        client.hub.history.add(run([1], resource="A0"))
        assert 'recorded as "light"' in (await client.op("history", resource="A0"))["note"]


async def test_a_recording_is_not_resumed_on_another_board_of_the_same_name(home):
    with opened(home) as history:
        history.add(Schedule("bench", 14, "/dev/ttyACM0", 50, int(time.time() + 600) * 1000))
    async with local_client("bench=sim://firmata") as client:
        await client.op("record", pin=2, rate_hz=1)
        assert len(client.hub.recorder.describe()) == 1


async def test_a_read_only_board_is_not_polled_with_a_tool_of_unknown_effect():
    async with stock(read_only=True, tools=[touch_tool(True)]) as (client, board):
        [entry] = await until(client.hub.recorder.describe)
        assert "read-only" in entry["problem"]
        assert "read_touch" not in [request["method"] for request in board.requests]


async def test_a_threshold_state_becomes_one_event_for_each_crossing():
    states = iter([[], ["high"], ["high"], [], ["high"]])

    def events(_):
        held = next(states, [])
        return {"events": [{"type": f"threshold_{kind}", "value": 900} for kind in held]}

    class Watching(StockMcpu):
        def _pin_entry(self, pin):
            sampled = {"capabilities": {"events": True}, "sampling": {"interval_ms": 10}}
            return super()._pin_entry(pin) | sampled

    firmware = partial(
        Watching,
        pins=[StockPin(34, "light", "adc_input")],
        tools=[StockTool("get_pin_events", "", events)],
    )
    async with on_pty(firmware) as (port, board), local_client(f"b={port}?protocol=mcpu") as client:
        await client.op("list_devices")
        await until(lambda: sum(r["method"] == "get_pin_events" for r in board.requests) > 5)
        crossings = "SELECT kind, text FROM events WHERE resource_name = 'light'"
        assert (
            await rows(client.hub.history, crossings) == [("threshold_high", "light reads 900")] * 2
        )


@pytest.mark.parametrize(
    ("address", "pin", "method"),
    [
        ("sim://mcpu", "light", "stream"),
        ("sim://mcpu?link=plain", "light", "poll"),
        ("sim://firmata", "A0", "stream"),
        ("sim://firmata", 2, "poll"),
    ],
)
async def test_a_recording_goes_on_after_a_reset_and_stops_when_told(address, pin, method):
    async with local_client(f"bench={address}") as client:
        started = await client.op("record", pin=pin, rate_hz=50)
        assert (started["method"], started["simulated"]) == (method, True)
        resource, driver = started["resource"], client.board().driver
        await stored(client, resource, 5)
        client.virtual().reset()
        await until(lambda: client.board().driver not in (None, driver))
        await stored(client, resource, len(await stored(client, resource, 5)) + 5)
        stopped = await client.op("record", pin=pin, rate_hz=0)
        await asyncio.sleep(0.1)
        answer = await client.op("history", resource=pin)
        assert answer["stats"]["count"] == stopped["samples"]
        assert "board reset" in [gap["reason"] for gap in answer["gaps"]]
        assert "reset" in [event["kind"] for event in answer["events"]]


async def test_a_4_khz_stream_loses_nothing_and_a_refused_rate_leaves_it_running():
    async with local_client("bench=sim://mcpu") as client:
        assert (await client.op("record", pin="light", rate_hz=4000))["rate_hz"] == 4000
        await stored(client, "light", 2000)
        answer = await client.op("history", resource="light", points=5000)
        assert answer["gaps"] == []
        assert (
            "max_rate_hz" in (await failure(client.op("record", pin="light", rate_hz=1e5))).details
        )
        await stored(client, "light", answer["stats"]["count"] + 2000)


async def test_a_borrowed_stream_returns_to_its_recording_or_stops():
    async with local_client("bench=sim://mcpu") as client:
        await client.op("record", pin="light", rate_hz=50)
        gate, recorder, periods = client.session.gate(), client.hub.recorder, []
        gate.board.listen(
            lambda event: isinstance(event, Samples) and periods.append(event.period_s)
        )
        light = gate.policy.pins.resolve("light")
        async with recorder.borrow(gate, light, 10) as granted_hz:
            assert granted_hz == 50
        async with recorder.borrow(gate, light, 1000) as granted_hz:
            assert granted_hz == 1000
            await until(lambda: 0.001 in periods)
            assert (await failure(client.op("record", pin="light", rate_hz=5))).code is Code.BUSY
        await until(lambda: periods[-1] == 0.02)
        async with recorder.borrow(gate, light, 50):
            await client.op("record", pin="light", rate_hz=0)
            periods.clear()
            await until(lambda: len(periods) > 2)
        await client.call("get_info")
        periods.clear()
        await asyncio.sleep(0.2)
        assert not periods


async def test_record_says_the_rate_that_a_slow_board_reaches():
    def slow_read():
        time.sleep(0.02)
        return 1

    async with stock(pins=[StockPin(54, "light", "adc_input", value=slow_read)]) as (client, _):
        started = await client.op("record", pin="A0", rate_hz=1000)
        assert (started["asked_hz"], started["method"]) == (1000, "poll")
        assert 0 < started["rate_hz"] <= 50
        assert (await client.call("get_info"))["device"] == "buffered"


async def test_recording_a_buffered_pin_replaces_its_drain_for_that_time():
    pins = [StockPin(34, "light", "adc_input", "", 50, 10, 7)]
    async with stock(esp32=True, pins=pins) as (client, _):
        before = len(await stored(client, "light", 5))
        await client.op("record", pin="light", rate_hz=20, duration_s=0.5)
        await stored(client, "light", before + 90)
        sources = await rows(client.hub.history, "SELECT source FROM latest_observations")
        assert [source for (source,), _ in itertools.groupby(sources)] == [
            "buffer",
            "record",
            "buffer",
        ]


async def test_record_hz_scales_and_only_a_stated_end_keeps_the_hub(home):
    (home / "config.toml").write_text(
        '[devices.bench]\naddress = "sim://firmata"\n[devices.bench.pins.A0]\n'
        'name = "glow"\nunit = "lx"\nscale = 1e-12\noffset = 2.5\nrecord_hz = 50\n'
        "[devices.bench.pins.2]\nallow = false\n"
    )
    async with local_client() as client:
        await client.op("list_devices")
        assert (await stored(client, "glow", 3))[0] == pytest.approx(2.5)
        assert (await client.op("history", resource="A0"))["unit"] == "lx"
        assert (await failure(client.op("record", pin=2, rate_hz=1))).code is Code.DENIED
        assert not client.hub.has_work()
        board = client.board()
        await client.op("record", pin="A1", rate_hz=50, duration_s=1)
        await client.session.close()
        assert client.hub.has_work()
        await until(lambda: board.state is State.DISCONNECTED)


async def test_boards_work_while_history_cannot_be_written(home):
    (home / "history.db").mkdir()
    async with local_client("bench=sim://mcpu") as client:
        assert "not recording" in (await client.op("record", pin="light", rate_hz=100))["warning"]
        assert (await client.call("gpio_write", pin="led", value=True))["value"] is True

        async def counted():
            return (await client.op("memory_status")).get("not_stored", {}).get("samples")

        await until(counted)


async def test_an_unknown_resource_lists_the_known_ones():
    async with local_client("bench=sim://mcpu") as client:
        await client.op("list_devices")
        await stored(client, "touch", 1)
        assert "touch on bench" in (await failure(client.op("history", resource="tuch"))).message


async def test_real_firmata_reports_into_history():
    with await asyncio.to_thread(EmulatedBoard.firmata, "2.5") as uno:
        uno.set_adc("A0", 2500)
        async with local_client(f"bench={uno.port}?protocol=firmata") as client:
            started = await client.op("record", pin="A0", rate_hz=100)
            assert (started["method"], started["rate_hz"]) == ("stream", 100)
            before = len(await stored(client, "A0", 20))
            uno.set_adc("A0", 5000)
            values = await stored(client, "A0", before + 50)
            assert [value for value, _ in itertools.groupby(values)] == [511, 1023]
