"""Which sensors this machine has, and why it lacks the others."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from itttrace.monitor import cgroup, energy_meter, engines, npu, power
from itttrace.monitor.sensor import Sensor

SEE_DOCTOR = " (see `itttrace doctor`)"


class Kind(NamedTuple):
    """A kind of hardware."""

    name: str
    find: Callable[[Path], Iterator[Sensor]]  # given the root of sysfs
    absent: str  # what to say when it finds nothing


RAPL = Kind(
    "energy.rapl",
    power.rapl,
    "no RAPL zone in {sysfs}/class/powercap, as is usual in a virtual machine",
)
GPU = Kind(
    "energy.gpu",
    power.gpus,
    "no discrete Intel GPU with an energy counter in {sysfs}/class/hwmon",
)
BATTERY = Kind(
    "power.battery",
    power.batteries,
    "no battery that reports its power in {sysfs}/class/power_supply",
)
NPU = Kind("npu", npu.sensors, "no Intel NPU with counters in {sysfs}/bus/pci/drivers/intel_vpu")
CGROUP = Kind("cgroup", cgroup.sensors, "no cgroup CPU controller in {sysfs}/fs/cgroup")

ENERGY_METER = Kind(
    "energy.meter",
    lambda _: energy_meter.sensors(),
    "no Energy Meter device, as is usual before Windows 11 and in a virtual machine",
)
ENGINES = Kind(
    "gpu.busy",
    lambda _: engines.sensors(),
    "no GPU or NPU in the performance counter GPU Engine",
)

KINDS = (ENERGY_METER, ENGINES) if sys.platform == "win32" else (RAPL, GPU, BATTERY, NPU, CGROUP)


class Survey:
    """What one kind of hardware offers."""

    def __init__(self) -> None:
        self.sensors: list[Sensor] = []
        self.unavailable: dict[str, str] = {}  # why, by the name of a sensor or of the kind
        self.denied = False

    def offer(self, sensor: Sensor) -> None:
        try:
            sensor.read()
        except PermissionError as error:
            self.denied = True
            self.unavailable[sensor.name] = f"no permission to read {error.filename}{SEE_DOCTOR}"
        except OSError as error:
            self.unavailable[sensor.name] = _unreadable(error)
        except ValueError:  # it may have a figure later, as when the charger is pulled
            self.sensors.append(sensor)
        else:
            self.sensors.append(sensor)


def survey(kind: Kind) -> Survey:
    """The readable sensors of that kind, and the reasons for the others."""
    moved = os.environ.get("ITTTRACE_SYSFS")
    sysfs = Path(moved or "/sys")
    found = Survey()
    reason = kind.absent.format(sysfs=sysfs)
    try:
        for sensor in kind.find(sysfs):
            found.offer(sensor)
    except OSError as error:
        found.unavailable[kind.name] = _unreadable(error)
    if sys.platform not in ("linux", "win32") and not moved:
        reason = "it is read on Linux and Windows only"
    if not found.sensors and not found.unavailable:
        found.unavailable[kind.name] = reason
    return found


def _unreadable(error: OSError) -> str:
    return f"cannot read {error.filename or 'it'}: {error.strerror}"
