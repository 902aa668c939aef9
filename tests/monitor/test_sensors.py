import pytest
import sysfs

from itttrace.monitor import hardware


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("ITTTRACE_SYSFS", str(tmp_path))

    def readings(files):
        sysfs.write(tmp_path, files)
        values = {}
        for kind in hardware.KINDS:
            for sensor in hardware.survey(kind).sensors:
                values[sensor.name] = sensor.read() * sensor.scale
        return values

    return readings


def test_rapl_zones_go_by_name_and_an_mmio_twin_is_left_out(machine):
    files = sysfs.zone("intel-rapl:0", "package-0", 5_000_000)
    files |= sysfs.zone("intel-rapl-mmio:0", "package-0", 9)
    files |= sysfs.zone("intel-rapl:0/intel-rapl:0:0", "core", 2_000_000)
    files |= sysfs.zone("intel-rapl:1", "psys", 7_000_000)
    assert machine(files) == {"energy.package-0": 5, "energy.core": 2, "energy.psys": 7}


def test_namesakes_on_two_sockets_are_told_apart(machine):
    files = {}
    expected = set()
    for socket in (0, 1):
        files |= sysfs.zone(f"intel-rapl:{socket}", f"package-{socket}")
        files |= sysfs.zone(f"intel-rapl:{socket}:0", "dram")
        expected |= {f"energy.package-{socket}", f"energy.package-{socket}/dram"}
    assert set(machine(files)) == expected


def test_a_gpu_is_read_once_and_by_its_labels(machine):
    files = {"0/name": "i915", "0/energy1_input": 3_000_000}
    files |= {"1/name": "i915_gt0", "1/energy1_input": 1}
    files |= {"2/name": "xe", "2/energy2_input": 4_000_000, "2/energy2_label": "pkg"}
    files |= {"3/name": "amd_energy", "3/energy1_input": 1}
    found = machine({f"class/hwmon/hwmon{name}": content for name, content in files.items()})
    assert found == {"energy.i915-0": 3, "energy.xe-1/pkg": 4}


def test_a_suspended_card_is_not_woken_by_reading_its_energy(machine, tmp_path):
    card = "class/hwmon/hwmon0"
    status = f"{card}/device/power/runtime_status"
    sysfs.write(tmp_path, {f"{card}/name": "xe", status: "suspended"})
    (tmp_path / card / "energy1_input").mkdir()  # any reading of it would raise an OSError
    (sensor,) = hardware.survey(hardware.GPU).sensors
    with pytest.raises(ValueError, match="suspended"):
        sensor.read()
    (tmp_path / card / "energy1_input").rmdir()
    sysfs.write(tmp_path, {f"{card}/energy1_input": 7, status: "active"})
    assert sensor.read() == 7


@pytest.mark.parametrize(
    "files", [{"power_now": 12_000_000}, {"current_now": -1_000_000, "voltage_now": 12_000_000}]
)
def test_a_battery_counts_only_while_it_discharges(machine, files):
    battery = "class/power_supply/BAT0"
    files = {f"{battery}/{name}": value for name, value in files.items()}
    assert machine({**files, f"{battery}/status": "Discharging"}) == {"power.BAT0": 12}
    with pytest.raises(ValueError, match="not discharging"):
        machine({f"{battery}/status": "Charging"})


def test_the_npu_is_polled_slowly(machine):
    device = "bus/pci/drivers/intel_vpu/0000:00:0b.0"
    files = {f"{device}/npu_busy_time_us": 2_000_000, f"{device}/npu_memory_utilization": 4096}
    assert machine(files) == {"npu.busy": 2, "npu.memory": 4096}
    assert all(sensor.slow for sensor in hardware.survey(hardware.NPU).sensors)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "150000 100000", "cpu.stat": "nr_throttled 3\nthrottled_usec 250000"},
        {
            "cpu/cpu.cfs_quota_us": 150000,
            "cpu/cpu.cfs_period_us": 100000,
            "cpu/cpu.stat": "throttled_time 250000000",
        },
    ],
)
def test_throttling_in_both_versions_of_cgroups(machine, files):
    found = machine({f"fs/cgroup/{name}": content for name, content in files.items()})
    assert found == pytest.approx({"cgroup.quota": 1.5, "cgroup.throttled": 0.25})


def test_no_quota_is_not_a_quota_of_zero(machine):
    files = {"fs/cgroup/cpu.max": "max 100000", "fs/cgroup/cpu.stat": "throttled_usec 0"}
    assert list(machine(files)) == ["cgroup.throttled"]


def test_a_bare_machine_has_no_sensors(machine):
    assert machine({}) == {}
