"""Sensors of the cgroup's CPU controller, in both versions: the quota, and the time throttled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from itttrace.monitor.gauge import Gauge, read_text
from itttrace.monitor.sensor import MILLI, NANO, Sensor

UNIFIED = ""  # version 2 names no controllers, and is mounted at the root


def sensors(sysfs: Path) -> Iterator[Sensor]:
    groups = [group for group in _own_groups(sysfs / "fs/cgroup") if _counts_throttling(group)]
    if not groups:
        return
    # The tightest quota may be that of an ancestor, whose statistics then hold the throttling.
    limited = _tightest(groups)
    if limited:
        yield Sensor("cgroup.quota", "cores", partial(_quota_millicores, limited), MILLI, slow=True)
    statistics = Gauge((limited or groups[0]) / "cpu.stat")
    read = partial(_throttled_ns, statistics)
    yield Sensor("cgroup.throttled", "seconds", read, NANO, slow=limited is None)


def _own_groups(mounts: Path) -> Iterator[Path]:
    """The launcher's groups, which the program inherits, from the innermost.

    A container sees only the last.
    """
    paths = {UNIFIED: "/"}  # by the name of the mount
    for line in read_text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers == UNIFIED:
            paths[UNIFIED] = path
        elif "cpu" in controllers.split(","):
            paths[controllers] = path
            paths["cpu"] = path
    for mount, path in paths.items():
        innermost = Path(path.lstrip("/"))
        for level in (innermost, *innermost.parents):
            yield mounts / mount / level


def _counts_throttling(group: Path) -> bool:
    return "throttled_" in read_text(group / "cpu.stat")


def _tightest(groups: list[Path]) -> Path | None:
    """The group with the smallest quota, if any has one."""
    quotas = {}
    for group in groups:
        with suppress(ValueError):
            quotas[group] = _quota_millicores(group)
    return min(quotas, key=lambda group: quotas[group], default=None)


def _quota_millicores(group: Path) -> int:
    if version_2 := read_text(group / "cpu.max"):
        quota, period = version_2.split()
    else:
        quota = read_text(group / "cpu.cfs_quota_us")
        period = read_text(group / "cpu.cfs_period_us")
    if not quota.isdecimal() or not int(period):
        raise ValueError("there is no quota")
    return int(quota) * 1000 // int(period)


def _throttled_ns(statistics: Gauge) -> int:
    fields = dict(map(bytes.split, statistics.read().splitlines()))
    if b"throttled_usec" in fields:  # version 2
        return int(fields[b"throttled_usec"]) * 1000
    if b"throttled_time" in fields:
        return int(fields[b"throttled_time"])
    raise ValueError(f"{statistics.path} holds no throttled time")
