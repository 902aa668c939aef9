"""The machine's counters in sysfs: energy, battery power, the NPU and the cgroup's throttling."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from itttrace.launch.gauge import Gauge

if TYPE_CHECKING:
    from itttrace.launch.checks import Check

SLOW_S = 1.0  # the pace of a counter that is costly to read, or seldom refreshed
TRIAL_S = 0.25  # in which a working energy counter advances
PERMISSION = (
    "let your group read it: the udev rule is in docs/power.md, under Permissions. "
    "Whoever can read energy counters can also use them as a side channel on other users' secrets (CVE-2020-8694)"
)


class Sensor(NamedTuple):
    name: str
    unit: str
    read: Callable[[], int]  # raises OSError or ValueError
    scale: float = 1  # units in one count
    wrap: int | None = None  # the count at which it starts again from 0
    slow: bool = False


class Survey:
    """What one kind of hardware offers."""

    def __init__(self) -> None:
        self.sensors: list[Sensor] = []
        self.unavailable: dict[str, str] = {}  # counter or kind of hardware: why
        self.denied = False

    def offer(self, sensor: Sensor) -> None:
        try:
            sensor.read()
        except PermissionError as error:
            self.denied = True
            self.unavailable[sensor.name] = f"no permission to read {error.filename} (see `itttrace doctor`)"
        except OSError as error:
            self.unavailable[sensor.name] = f"cannot read {error.filename or 'it'}: {error.strerror}"
        except ValueError:  # it may have a figure later, as when the charger is pulled
            self.sensors.append(sensor)
        else:
            self.sensors.append(sensor)


def survey() -> dict[str, Survey]:
    """Each kind of hardware, with its readable counters and the reasons for the others."""
    moved = os.environ.get("ITTTRACE_SYSFS")
    root = Path(moved or "/sys")
    kinds = {
        "energy.rapl": (_rapl, f"no RAPL zone in {root}/class/powercap, as is usual in a virtual machine"),
        "energy.gpu": (_gpus, f"no discrete Intel GPU with an energy counter in {root}/class/hwmon"),
        "power.battery": (_batteries, f"no battery that reports its power in {root}/class/power_supply"),
        "npu": (_npus, f"no Intel NPU with counters in {root}/bus/pci/drivers/intel_vpu"),
        "cgroup": (_cgroup, f"no cgroup CPU controller in {root}/fs/cgroup"),
    }
    surveys = {}
    for kind, (find, absent) in kinds.items():
        found = surveys[kind] = Survey()
        try:
            for sensor in find(root):
                found.offer(sensor)
        except OSError as error:
            absent = f"cannot read {error.filename}: {error.strerror}"
        if not found.sensors and not found.unavailable:
            found.unavailable[kind] = absent if moved or sys.platform == "linux" else "it is read on Linux only"
    return surveys


def checks() -> list[Check]:
    from itttrace.launch.checks import Check  # too heavy for the sampler

    subjects = {
        "energy.rapl": ("CPU energy (RAPL)", "on bare metal, `modprobe intel_rapl_msr`; or give a meter's --power-log"),
        "energy.gpu": ("GPU energy", ""),
        "power.battery": ("Battery power", "unplug the charger for the run"),
        "npu": ("NPU counters", ""),
        "cgroup": ("CPU throttling", ""),
    }
    results = []
    for kind, found in survey().items():
        subject, fix = subjects[kind]
        readable, reasons = _trial(found.sensors)
        reasons = [*found.unavailable.values(), *reasons]
        detail = "; ".join(filter(None, [", ".join(readable), *reasons[:1]])).removesuffix(" (see `itttrace doctor`)")
        if not reasons or (kind == "power.battery" and not found.sensors):
            fix = ""
        results.append(Check(subject, not reasons, detail, PERMISSION if found.denied else fix))
    return results


def _trial(sensors: list[Sensor]) -> tuple[list[str], list[str]]:
    """The names of those that work, and what is wrong with the others. A hypervisor may offer a frozen RAPL."""
    first, reasons = {}, []
    for sensor in sensors:
        try:
            first[sensor] = sensor.read()
        except (OSError, ValueError) as error:
            reasons.append(f"{sensor.name}: {error}")
    if energies := [sensor for sensor in first if sensor.unit == "joules"]:
        time.sleep(TRIAL_S)
        with suppress(OSError, ValueError):
            if all(sensor.read() == first[sensor] for sensor in energies):
                return [], [f"{', '.join(sensor.name for sensor in energies)}: frozen"]
    return [sensor.name for sensor in first], reasons


def _text(path: Path) -> str:
    try:
        return Gauge(path).read().decode(errors="replace").strip()
    except OSError:
        return ""


def _rapl(root: Path) -> Iterator[Sensor]:
    powercap = root / "class/powercap"
    found = {zone.name: zone for depth in ("", "*/") for zone in powercap.glob(f"{depth}intel-rapl*:*")}
    names = {key: _text(zone / "name") or key for key, zone in found.items()}
    zones: dict[tuple[str, str], Path] = {}
    for key in sorted(found, key=lambda key: ("mmio" in key, key)):  # an MMIO zone repeats its namesake
        zones.setdefault((names.get(key.rpartition(":")[0], ""), names[key]), found[key])
    for (parent, name), zone in zones.items():
        shared = sum(name == other for _, other in zones) > 1  # each socket has a "core"
        wrap = _text(zone / "max_energy_range_uj")
        yield Sensor(
            f"energy.{parent}/{name}" if shared and parent else f"energy.{name}",
            "joules",
            Gauge(zone / "energy_uj").count,
            1e-6,
            int(wrap) if wrap.isdecimal() else None,
        )


def _gpus(root: Path) -> Iterator[Sensor]:
    # "i915_gt0" and its like repeat the card for each tile. Both drivers undo their hardware's wrapping.
    cards = [card for card in sorted(root.glob("class/hwmon/*")) if _text(card / "name") in ("i915", "xe")]
    cards = [card for card in cards if any(card.glob("energy*_input"))]
    for index, card in enumerate(cards):
        driver = _text(card / "name") + (f"-{index}" if len(cards) > 1 else "")
        inputs = sorted(card.glob("energy*_input"))
        for path in inputs:
            channel = path.name.removesuffix("_input")
            label = _text(card / f"{channel}_label") or (channel if len(inputs) > 1 else "")
            yield Sensor(f"energy.{driver}/{label}".rstrip("/"), "joules", Gauge(path).count, 1e-6)


def _batteries(root: Path) -> Iterator[Sensor]:
    for supply in sorted(root.glob("class/power_supply/*")):
        battery = supply.name.startswith("BAT") or _text(supply / "type") == "Battery"
        reports = (supply / "power_now").exists() or (supply / "current_now").exists()
        if battery and reports and _text(supply / "scope") != "Device":  # not the battery of a mouse
            yield Sensor(f"power.{supply.name}", "watts", partial(_discharge_uw, supply), 1e-6, slow=True)


def _discharge_uw(battery: Path) -> int:
    if (status := _text(battery / "status").lower()) != "discharging":
        raise ValueError(f"the battery is not discharging (its status is {status or 'unknown'})")
    if (battery / "power_now").exists():
        power = Gauge(battery / "power_now").count()
    else:
        power = Gauge(battery / "current_now").count() * Gauge(battery / "voltage_now").count() // 10**6
    if not power:
        raise ValueError("the battery reports no power")
    return abs(power)  # the sign differs between drivers


def _npus(root: Path) -> Iterator[Sensor]:
    devices = sorted({path.parent for path in root.glob("bus/pci/drivers/intel_vpu/*/npu_*")})
    for index, device in enumerate(devices):
        name = f"npu-{index}" if len(devices) > 1 else "npu"
        # Slow, because a reading takes the lock under which jobs are submitted.
        yield Sensor(f"{name}.busy", "seconds", Gauge(device / "npu_busy_time_us").count, 1e-6, slow=True)
        yield Sensor(f"{name}.memory", "bytes", Gauge(device / "npu_memory_utilization").count, slow=True)


def _cgroup(root: Path) -> Iterator[Sensor]:
    """The tightest quota may be that of an ancestor, whose statistics then hold the throttling."""
    groups = [group for group in _own_cgroups(root / "fs/cgroup") if "throttled_" in _text(group / "cpu.stat")]
    quotas = {}
    for group in groups:
        with suppress(ValueError):
            quotas[group] = _quota_millicores(group)
    if quotas:
        groups = [min(quotas, key=quotas.__getitem__)]
        yield Sensor("cgroup.quota", "cores", partial(_quota_millicores, groups[0]), 1e-3, slow=True)
    for group in groups[:1]:
        read = partial(_throttled_ns, Gauge(group / "cpu.stat"))
        yield Sensor("cgroup.throttled", "seconds", read, 1e-9, slow=not quotas)


def _own_cgroups(mounts: Path) -> Iterator[Path]:
    """The launcher's groups, which the program inherits, from the innermost. A container sees only the last."""
    paths = {"": "/"}
    for line in _text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            paths[controllers] = paths["cpu" if controllers else ""] = path
    for mount, path in paths.items():
        inner = Path(path.lstrip("/"))
        yield from (mounts / mount / level for level in (inner, *inner.parents))


def _quota_millicores(group: Path) -> int:
    version_2 = _text(group / "cpu.max").split()
    quota, period = version_2 or (_text(group / "cpu.cfs_quota_us"), _text(group / "cpu.cfs_period_us"))
    if not quota.isdecimal() or not int(period):
        raise ValueError("there is no quota")
    return int(quota) * 1000 // int(period)


def _throttled_ns(statistics: Gauge) -> int:
    fields = dict(map(bytes.split, statistics.read().splitlines()))
    for key, ns in ((b"throttled_usec", 1000), (b"throttled_time", 1)):
        if key in fields:
            return int(fields[key]) * ns
    raise ValueError(f"{statistics.path} holds no throttled time")
