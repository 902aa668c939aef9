"""Sensors of energy and power: the CPU's RAPL zones, discrete Intel GPUs, and batteries."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from itttrace.monitor.gauge import Gauge, read_text
from itttrace.monitor.sensor import MICRO, Sensor

GPU_DRIVERS = ("i915", "xe")  # not "i915_gt0" and its like, which repeat the card for each tile
ASLEEP = (b"suspended", b"suspending")


def rapl(sysfs: Path) -> Iterator[Sensor]:
    zones = _rapl_zones(sysfs / "class/powercap")
    names = [name for _, name in zones]
    for (parent, name), zone in zones.items():
        if parent and names.count(name) > 1:  # each socket has a "core"
            name = f"{parent}/{name}"
        limit = read_text(zone / "max_energy_range_uj")
        wrap = int(limit) if limit.isdecimal() else None
        yield Sensor(f"energy.{name}", "joules", Gauge(zone / "energy_uj").count, MICRO, wrap)


def _rapl_zones(powercap: Path) -> dict[tuple[str, str], Path]:
    """The folder of each zone, by its parent's name and its own."""
    listed = [*powercap.glob("intel-rapl*:*"), *powercap.glob("*/intel-rapl*:*")]
    folders = {folder.name: folder for folder in listed}
    names = {key: read_text(folder / "name") or key for key, folder in folders.items()}
    zones: dict[tuple[str, str], Path] = {}
    # An MMIO zone repeats its namesake, so it counts only where there is none.
    for key in sorted(folders, key=lambda key: ("mmio" in key, key)):
        parent_key, _, _ = key.rpartition(":")
        zones.setdefault((names.get(parent_key, ""), names[key]), folders[key])
    return zones


def gpus(sysfs: Path) -> Iterator[Sensor]:
    """Both drivers undo their hardware's wrapping."""
    cards = [card for card in sorted(sysfs.glob("class/hwmon/*")) if _is_metered_gpu(card)]
    for index, card in enumerate(cards):
        name = f"energy.{read_text(card / 'name')}"
        if len(cards) > 1:
            name += f"-{index}"
        yield from _gpu_channels(card, name)


def _is_metered_gpu(card: Path) -> bool:
    return read_text(card / "name") in GPU_DRIVERS and any(card.glob("energy*_input"))


def _gpu_channels(card: Path, name: str) -> Iterator[Sensor]:
    inputs = sorted(card.glob("energy*_input"))
    status = card / "device/power/runtime_status"
    for path in inputs:
        channel = path.name.removesuffix("_input")
        label = read_text(card / f"{channel}_label")
        if not label and len(inputs) > 1:
            label = channel
        read = Gauge(path).count
        if status.exists():  # it does not, in a kernel without power management
            read = partial(_unless_suspended, Gauge(status), Gauge(path))
        yield Sensor(f"{name}/{label}".rstrip("/"), "joules", read, MICRO)


def _unless_suspended(status: Gauge, energy: Gauge) -> int:
    """Both drivers wake their card to read its energy. Asking for its status does not."""
    if status.read().strip() in ASLEEP:
        raise ValueError("the card is suspended, and reading its counter would wake it")
    return energy.count()


def batteries(sysfs: Path) -> Iterator[Sensor]:
    for supply in sorted(sysfs.glob("class/power_supply/*")):
        if _is_metered_battery(supply):
            read = partial(_discharge_uw, supply)
            yield Sensor(f"power.{supply.name}", "watts", read, MICRO, slow=True)


def _is_metered_battery(supply: Path) -> bool:
    if not supply.name.startswith("BAT") and read_text(supply / "type") != "Battery":
        return False
    if read_text(supply / "scope") == "Device":  # the battery of a mouse
        return False
    return (supply / "power_now").exists() or (supply / "current_now").exists()


def _discharge_uw(battery: Path) -> int:
    status = read_text(battery / "status").lower() or "unknown"
    if status != "discharging":
        raise ValueError(f"the battery is not discharging (its status is {status})")
    if (battery / "power_now").exists():
        power_uw = Gauge(battery / "power_now").count()
    else:
        current_ua = Gauge(battery / "current_now").count()
        voltage_uv = Gauge(battery / "voltage_now").count()
        power_uw = current_ua * voltage_uv // 10**6
    if not power_uw:
        raise ValueError("the battery reports no power")
    return abs(power_uw)  # the sign differs between drivers
