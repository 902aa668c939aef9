import os

import pytest
import sysfs

from itttrace.launch import sensors


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("ITTTRACE_SYSFS", str(tmp_path))

    def readings(files):
        sysfs.write(tmp_path, files)
        return {s.name: s.read() * s.scale for found in sensors.survey().values() for s in found.sensors}

    return readings


def check(subject):
    return next(check for check in sensors.checks() if subject in check.subject)


def test_rapl_zones_go_by_name_and_an_mmio_twin_is_left_out(machine):
    files = sysfs.zone("intel-rapl:0", "package-0", 5_000_000) | sysfs.zone("intel-rapl-mmio:0", "package-0", 9)
    files |= sysfs.zone("intel-rapl:0/intel-rapl:0:0", "core", 2_000_000) | sysfs.zone(
        "intel-rapl:1", "psys", 7_000_000
    )
    assert machine(files) == {"energy.package-0": 5, "energy.core": 2, "energy.psys": 7}


def test_doctor_tells_a_working_counter_from_a_frozen_one(machine, tmp_path):
    machine(sysfs.zone("intel-rapl:0", "package-0"))
    rapl = check("RAPL")
    assert not rapl.ok and "frozen" in rapl.detail
    with sysfs.drawing(tmp_path, {"class/powercap/intel-rapl:0/energy_uj": 10}, 10**9):
        assert check("RAPL").ok


def test_namesakes_on_two_sockets_are_told_apart(machine):
    files = {}
    for n in (0, 1):
        files |= sysfs.zone(f"intel-rapl:{n}", f"package-{n}") | sysfs.zone(f"intel-rapl:{n}:0", "dram")
    assert set(machine(files)) == {f"energy.package-{n}{inner}" for n in (0, 1) for inner in ("", "/dram")}


def test_a_gpu_is_read_once_and_by_its_labels(machine):
    files = {"0/name": "i915", "0/energy1_input": 3_000_000, "1/name": "i915_gt0", "1/energy1_input": 1}
    files |= {"2/name": "xe", "2/energy2_input": 4_000_000, "2/energy2_label": "pkg"}
    files |= {"3/name": "amd_energy", "3/energy1_input": 1}
    found = machine({f"class/hwmon/hwmon{name}": content for name, content in files.items()})
    assert found == {"energy.i915-0": 3, "energy.xe-1/pkg": 4}


@pytest.mark.parametrize("files", [{"power_now": 12_000_000}, {"current_now": -1_000_000, "voltage_now": 12_000_000}])
def test_a_battery_counts_only_while_it_discharges(machine, tmp_path, files):
    files = {f"class/power_supply/BAT0/{name}": value for name, value in {**files, "status": "Discharging"}.items()}
    assert machine(files) == {"power.BAT0": 12}
    sysfs.write(tmp_path, {"class/power_supply/BAT0/status": "Charging"})
    assert not check("Battery").ok
    assert "not discharging" in check("Battery").detail


def test_the_npu_is_polled_slowly(machine):
    device = "bus/pci/drivers/intel_vpu/0000:00:0b.0"
    found = machine({f"{device}/npu_busy_time_us": 2_000_000, f"{device}/npu_memory_utilization": 4096})
    assert found == {"npu.busy": 2, "npu.memory": 4096}
    assert all(sensor.slow for sensor in sensors.survey()["npu"].sensors)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "150000 100000", "cpu.stat": "nr_throttled 3\nthrottled_usec 250000"},
        {"cpu/cpu.cfs_quota_us": 150000, "cpu/cpu.cfs_period_us": 100000, "cpu/cpu.stat": "throttled_time 250000000"},
    ],
)
def test_throttling_in_both_versions_of_cgroups(machine, files):
    found = machine({f"fs/cgroup/{name}": content for name, content in files.items()})
    assert found == pytest.approx({"cgroup.quota": 1.5, "cgroup.throttled": 0.25})


def test_no_quota_is_not_a_quota_of_zero(machine):
    assert list(machine({"fs/cgroup/cpu.max": "max 100000", "fs/cgroup/cpu.stat": "throttled_usec 0"})) == [
        "cgroup.throttled"
    ]


def test_doctor_explains_a_lack_of_permission(machine, monkeypatch):
    def guarded(path, *args, real=os.open):
        if str(path).endswith("energy_uj"):  # a mode would not stop root
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, *args)

    monkeypatch.setattr(os, "open", guarded)
    assert machine(sysfs.zone("intel-rapl:0", "package-0")) == {}
    rapl = check("RAPL")
    assert not rapl.ok and "no permission" in rapl.detail
    assert "udev" in rapl.fix and "side channel" in rapl.fix


def test_a_bare_machine_gives_a_reason_for_each_kind(machine):
    assert machine({}) == {}
    assert [check.detail[:3] for check in sensors.checks() if not check.ok] == ["no "] * 5
