import os

import pytest
import sysfs

from itttrace.doctor import checks, sensors
from itttrace.monitor import hardware


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ITTTRACE_SYSFS", str(tmp_path))
    return tmp_path


def check(subject):
    return next(check for check in sensors.checks() if subject in check.subject)


def test_a_working_counter_is_told_from_a_frozen_one(root):
    sysfs.write(root, sysfs.zone("intel-rapl:0", "package-0"))
    rapl = check("RAPL")
    assert not rapl.ok
    assert "frozen" in rapl.detail
    with sysfs.drawing(root, {"class/powercap/intel-rapl:0/energy_uj": 10}, 10**9):
        assert check("RAPL").ok


def test_a_charging_battery_is_of_no_use(root):
    sysfs.write(root / "class/power_supply/BAT0", {"power_now": 12_000_000, "status": "Charging"})
    battery = check("Battery")
    assert not battery.ok
    assert "not discharging" in battery.detail
    assert "unplug" in battery.fix


def test_a_lack_of_permission_is_explained(root, monkeypatch):
    def guarded(path, *args, real=os.open):
        if str(path).endswith("energy_uj"):  # a mode would not stop root
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, *args)

    monkeypatch.setattr(os, "open", guarded)
    sysfs.write(root, sysfs.zone("intel-rapl:0", "package-0"))
    assert hardware.survey(hardware.RAPL).sensors == []
    rapl = check("RAPL")
    assert not rapl.ok
    assert "no permission" in rapl.detail
    assert "udev" in rapl.fix
    assert "side channel" in rapl.fix


def test_a_bare_machine_gives_a_reason_for_each_kind(root):
    assert [check.detail[:3] for check in sensors.checks() if not check.ok] == ["no "] * 5


@pytest.mark.parametrize(
    ("scope", "ok", "fix"), [("0", True, ""), ("1", False, "sysctl"), ("3", False, "reboot")]
)
def test_the_ptrace_scope_is_judged(tmp_path, scope, ok, fix):
    (tmp_path / "scope").write_text(f"{scope}\n")
    ptrace = checks.ptrace(tmp_path / "scope")
    assert ptrace.ok == ok
    assert fix in ptrace.fix
