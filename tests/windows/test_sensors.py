"""Energy and load, from the stand-ins of tests/rigs/windows_sensors.c."""

import ctypes
import sys

import pytest

import itttrace
from itttrace import windows
from itttrace.cli import main
from itttrace.doctor import sensors
from itttrace.monitor import hardware
from support import fixture, on_windows

pytestmark = [pytest.mark.portable, on_windows]


class Overlaid:
    def __init__(self, stand_in, real):
        self.stand_in = stand_in
        self.real = real

    def __getattr__(self, name):
        return getattr(self.stand_in, f"stand_in_{name}", None) or getattr(self.real, name)


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    stand_in = ctypes.WinDLL(str(fixture("windows-rigs/sensors.dll")), use_last_error=True)
    real = windows.library
    monkeypatch.setattr(windows, "library", lambda name: Overlaid(stand_in, real(name)))


def step(sensor):
    before = sensor.read()
    return (sensor.read() - before) * sensor.scale


def test_each_channel_of_both_versions_is_a_domain_in_joules():
    found = hardware.survey(hardware.ENERGY_METER)
    joules = {sensor.name.removeprefix("energy."): step(sensor) for sensor in found.sensors}
    assert joules == pytest.approx({"package-0": 9, "dram": 18, "core": 27, "Main board": 9})
    assert "cannot read locked" in found.unavailable["energy.meter"]


def test_a_sample_asks_a_meter_once_for_all_its_channels():
    package, dram, core, _ = hardware.survey(hardware.ENERGY_METER).sensors
    first, second, third = (sensor.read() for sensor in (package, dram, core))
    assert (second, third) == (2 * first, 3 * first)


def test_an_adapter_is_as_busy_as_its_busiest_engine():
    seconds = {sensor.name: step(sensor) for sensor in hardware.survey(hardware.ENGINES).sensors}
    assert seconds == pytest.approx({"gpu.busy": 0.005, "npu.busy": 0.004})


def test_doctor_names_what_works():
    energy, load = sensors.checks()
    assert "energy.package-0" in energy.detail
    assert (load.ok, load.detail) == (True, "gpu.busy, npu.busy")


def test_a_run_has_their_tables(tmp_path):
    samples = tmp_path / "samples.jsonl"
    until_sampled = (
        "import os, sys, time\n"
        "while not os.path.exists(sys.argv[1]) or open(sys.argv[1]).read().count('time_ns') < 5:\n"
        "    time.sleep(0.05)"
    )
    program = [sys.executable, "-c", until_sampled, str(samples)]
    assert main(["run", "-q", "-o", str(tmp_path), "--stack-rate", "0", "--", *program]) == 0

    result = itttrace.load(tmp_path)
    assert set(result.table("energy")["domain"]) == {"package-0", "dram", "core", "Main board"}
    totals = result.table("counters").groupby("name")["value"].max()
    assert totals["energy.dram"] == pytest.approx(2 * totals["energy.package-0"])
    assert totals["npu.busy"] == pytest.approx(0.8 * totals["gpu.busy"])
    assert totals["npu.busy"] > 0
    assert totals["memory.resident"] > 10**6
