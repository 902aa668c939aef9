"""Whether the machine's sensors work."""

from __future__ import annotations

import time

from itttrace.doctor.check import Check
from itttrace.monitor import hardware
from itttrace.monitor.hardware import Kind, Survey
from itttrace.monitor.sensor import Sensor

TRIAL_S = 0.25  # in which a working energy counter advances
SUBJECTS = {
    hardware.RAPL: "CPU energy (RAPL)",
    hardware.GPU: "GPU energy",
    hardware.BATTERY: "Battery power",
    hardware.NPU: "NPU counters",
    hardware.CGROUP: "CPU throttling",
    hardware.ENERGY_METER: "Energy",
    hardware.ENGINES: "GPU and NPU load",
}
PERMISSION = (
    "let your group read it: the udev rule is in docs/power.md, under Permissions. "
    "Whoever can read energy counters can also use them as a side channel on other users' secrets "
    "(CVE-2020-8694)"
)


def checks() -> list[Check]:
    return [_check(kind) for kind in hardware.KINDS]


def _check(kind: Kind) -> Check:
    found = hardware.survey(kind)
    working, faults = _try_out(found.sensors)
    names = ", ".join(working)
    reasons = [*found.unavailable.values(), *faults]
    if not reasons:
        return Check(SUBJECTS[kind], True, names)
    detail = reasons[0].removesuffix(hardware.SEE_DOCTOR)
    if names:
        detail = f"{names}; {detail}"
    return Check(SUBJECTS[kind], False, detail, _fix(kind, found))


def _fix(kind: Kind, found: Survey) -> str:
    if kind is hardware.ENERGY_METER:
        return "on bare metal, use Windows 11; or give a meter's --power-log"
    if kind is hardware.ENGINES:
        return "if the Task Manager shows the device, rebuild the counters with `lodctr /R`"
    if found.denied:
        return PERMISSION
    if kind is hardware.RAPL:
        return "on bare metal, `modprobe intel_rapl_msr`; or give a meter's --power-log"
    if kind is hardware.BATTERY and found.sensors:
        return "unplug the charger for the run"
    return ""


def _try_out(sensors: list[Sensor]) -> tuple[list[str], list[str]]:
    """The names of those that work, and what is wrong with the others."""
    readings = {}
    faults = []
    for sensor in sensors:
        try:
            readings[sensor] = sensor.read()
        except (OSError, ValueError) as error:
            faults.append(f"{sensor.name}: {error}")
    energies = {sensor: count for sensor, count in readings.items() if sensor.unit == "joules"}
    if energies and _frozen(energies):
        names = ", ".join(sensor.name for sensor in energies)
        return [], [f"{names}: frozen"]
    return [sensor.name for sensor in readings], faults


def _frozen(readings: dict[Sensor, int]) -> bool:
    """A hypervisor may offer a RAPL that never advances."""
    time.sleep(TRIAL_S)
    try:
        return all(sensor.read() == count for sensor, count in readings.items())
    except (OSError, ValueError):
        return False
