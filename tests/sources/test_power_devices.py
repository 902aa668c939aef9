"""Logs with a row for each device or sensor, in the forms that the GPU tools and loggers write."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from power_logs import NOON, attached, totals, written

import itttrace
from itttrace.errors import Error

SECONDS = 6


def log_of(header, *rows):
    """The rows, for each second from noon."""
    lines = header.split("\n")
    for second in range(SECONDS + 1):
        clock = f"12:00:{second:02}"
        date = f"2025/02/01 {clock}"
        lines += [row.format(s=second, clock=clock, date=date, unix=NOON + second) for row in rows]
    return lines


TWO_GPUS = {"GPU 0": 120, "GPU 1": 35}
LOGS = {
    "nvidia-smi": (
        log_of(
            "timestamp, name, index, pstate, power.draw [W], power.limit [W], power.management",
            "{date}.000, RTX A, 0, P0, 120.00 W, 250.00 W, Supported",
            "{date}.007, RTX B, 1, P8, 35.00 W, 250.00 W, Supported",
        ),
        TWO_GPUS,
    ),
    "nounits, by bus": (
        log_of(
            "timestamp, name, pci.bus_id, power.draw [W], clocks_throttle_reasons.sw_power_cap",
            "{date}.000, T4, 00000000:3B:00.0, 120.00, Active",
            "{date}.007, T4, 00000000:AF:00.0, 35.00, Not Active",
        ),
        {"00000000:3B:00.0": 120, "00000000:AF:00.0": 35},
    ),
    "by uuid": (
        log_of("uuid, timestamp, power.draw [W]", "GPU-a, {date}, 120 W", "GPU-b, {date}, 35 W"),
        {"GPU-a": 120, "GPU-b": 35},
    ),
    "two columns of power": (
        log_of("time,gpu,board_w,memory_w", "{unix},0,120,12", "{unix},1,35,3"),
        {"GPU 0/board_w": 120, "GPU 0/memory_w": 12, "GPU 1/board_w": 35, "GPU 1/memory_w": 3},
    ),
    "dmon": (
        log_of(
            "#Date       Time        gpu    pwr  gtemp  mtemp     sm   rxpci\n"
            "#YYYYMMDD   HH:MM:SS    Idx      W      C      C      %    MB/s",
            " 20250201   {clock}      0    120     61      -     90       4",
            " 20250201   {clock}      1     35     40      -      0       0",
        ),
        TWO_GPUS,
    ),
    "xpu-smi by tile": (
        log_of(
            "Timestamp, DeviceId, TileId, GPU Power (W), GPU Energy Consumed (J)",
            "{clock}.000,    0,    0, 70.00, 90{s}0.25",
            "{clock}.000,    0,    1, 50.00, 80{s}0.25",
            "{clock}.000,    1,    0, 35.00, 70{s}0.25",
        ),
        {"Device 0/Tile 0": 70, "Device 0/Tile 1": 50, "Device 1/Tile 0": 35},
    ),
    "amd-smi, with a header for each reading": (
        log_of(
            "'CTRL' + 'C' to stop watching output:",
            "timestamp,gpu,socket_power,max_power,power_management",
            "{unix},0,120,750,ENABLED",
            "{unix},1,35,750,ENABLED",
        ),
        TWO_GPUS,
    ),
    "rocm-smi, stamped by a script": (
        log_of(
            "time,device,Average Graphics Package Power (W),Max Graphics Package Power (W)",
            "{unix},card0,120.0,300.0",
            "{unix},card1,35.0,300.0",
        ),
        {"card0": 120, "card1": 35},
    ),
    "values and units": (
        log_of(
            "time,sensor,value,unit",
            "{unix},cpu,28,W",
            "{unix},cpu,71,°C",
            "{unix},fan,1800,RPM",
            "{unix},cpu limit,65,W",
            "{unix},npu,1500,mW",
        ),
        {"cpu": 28, "npu": 1.5},
    ),
    "values named by their metric": (
        log_of(
            "time,metric,value", "{unix},soc_power_mW,9000", "{unix},soc_temp,55", "{unix},ddr_w,2"
        ),
        {"soc_power_mW": 9, "ddr_w": 2},
    ),
    "a heading that no list has": (
        log_of("time;Messstelle;Watt", "{unix};Netzteil;61,5", "{unix};Karte;20,5"),
        {"Netzteil": 61.5, "Karte": 20.5},
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_device_is_a_domain_alone_and_in_a_run(tmp_path, name):
    lines, watts = LOGS[name]
    path = written(tmp_path, lines)
    alone = totals(path)
    assert alone["watts"].to_dict() == pytest.approx(watts)
    assert (alone["joules"] / SECONDS).to_dict() == pytest.approx(watts)
    assert itttrace.load(path).notices == []

    in_run = attached(path, zone="UTC").query("stage == 'total'")
    assert (in_run["joules"] / 2).to_dict() == pytest.approx(watts)


def test_a_gpu_without_a_reading_is_named_as_unavailable(tmp_path):
    lines = log_of("timestamp, index, power.draw [W]", "{date}, 0, [N/A]", "{date}, 1, 35.00 W")
    path = written(tmp_path, lines)
    assert totals(path)["watts"].to_dict() == pytest.approx({"GPU 1": 35})
    notes = itttrace.load(path)._table("energy").notes
    assert any("GPU 0 is unavailable" in note for note in notes)


def test_a_sensor_that_is_spelled_two_ways_is_one(tmp_path):
    lines = log_of("time,sensor,watts", "{s},cpu,28", "{s},npu,2")
    lines[1] = "0,CPU.,28"
    table = totals(written(tmp_path, lines))
    assert table["joules"].to_dict() == pytest.approx({"cpu": 168, "npu": 12})


def test_a_long_table_may_have_its_power_last(tmp_path):
    temperatures = [f"{second},case,40,C" for second in range(300)]
    lines = ["time,sensor,value,unit", *temperatures, "0,wall,50,W", "2,wall,50,W"]
    assert totals(written(tmp_path, lines))["joules"].tolist() == pytest.approx([100])


@pytest.mark.parametrize(
    "lines",
    [
        log_of("timestamp, power.draw [W]", "{date}.000, 120 W", "{date}.007, 121 W"),
        log_of("timestamp, power.draw [W]", "{date}.000, 120 W", "{date}.000, 120 W"),
        log_of("timestamp, power.draw [W]", "{date}.000, 120 W", "{date}.500, 35 W"),
        log_of("timestamp, name, power.draw [W]", "{date}.0, T4, 60 W", "{date}.01, T4, 9 W"),
        log_of("timestamp, pstate, power.draw [W]", "{date}.0, P0, 60 W", "{date}.01, P8, 9 W"),
        log_of("time,watts", "{s},40", "{s},5", "{s},90"),
        ["time,watts", *(f"{row // 2 * 3 // 7},{40 + 30 * (row % 2)}" for row in range(60))],
        log_of("time,watts", "{s}.000,40", "{s}.002,40"),
        log_of("time,watts", "{s},40") + log_of("time,watts", "{s},5"),
    ],
)
def test_devices_that_nothing_tells_apart_are_refused(tmp_path, lines):
    path = written(tmp_path, lines)
    with pytest.raises(Error, match="several devices in turn, and no column tells them apart"):
        totals(path)
    with pytest.raises(Error, match="several devices in turn"):
        attached(path, offset=0)


def test_plugs_that_are_asked_at_even_intervals_are_apart(tmp_path):
    path = written(tmp_path, log_of("time,plug,watts", "{s}.0,1,120", "{s}.5,2,35"))
    assert totals(path)["watts"].to_dict() == pytest.approx({"plug 1": 120, "plug 2": 35})


def test_names_in_turn_under_an_unknown_heading_get_a_notice(tmp_path):
    fast = [f"{{s}}.{tenth},cpu,40" for tenth in range(10)]
    path = written(tmp_path, log_of("time,what,watts", *fast, "{s}.95,wall,100"))
    (notice,) = itttrace.load(path).notices
    assert "under `what`" in notice


def test_a_fast_meter_with_whole_seconds_is_averaged_with_a_notice(tmp_path):
    path = written(tmp_path, log_of("time,watts", "{s},1{s}", "{s},1{s}"))
    assert totals(path).loc["meter", "watts"] == pytest.approx(13)
    assert "several rows for each time" in itttrace.load(path).notices[0]


@pytest.mark.parametrize(
    ("heading", "cell_at"),
    [
        ("index", lambda row: row),
        ("name", lambda row: "idle" if row % 20 < 10 else "load"),
        ("gpu", lambda row: random.Random(row).choice([0, 97, 98, 99])),
        ("sensor", lambda row: 40.25 + row % 2),
        ("pstate", lambda row: f"P{row % 2}"),
        ("device", lambda row: "plug"),
    ],
)
def test_a_column_that_names_no_devices_splits_nothing(tmp_path, heading, cell_at):
    rows = [f"{row},{cell_at(row)},{10 + 20 * (row % 2)}" for row in range(41)]
    table = totals(written(tmp_path, [f"time,{heading},watts", *rows]))
    assert table["joules"].to_dict() == pytest.approx({"meter": 800})


@given(st.lists(st.integers(1, 700), min_size=2, max_size=9), st.randoms(use_true_random=False))
def test_devices_keep_their_power_in_any_order_of_rows(tmp_path_factory, watts, chance):
    rows = [f"{{s}}.00{gpu},{gpu},{own}" for gpu, own in enumerate(watts)]
    header, *body = log_of("time,gpu,watts", *rows)
    chance.shuffle(body)
    table = totals(written(tmp_path_factory.getbasetemp(), [header, *body]))
    assert table["joules"].tolist() == pytest.approx([own * SECONDS for own in watts])
