"""The counters that itttrace samples beside the program, and why some have no samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itttrace.errors import Unavailable
from itttrace.trace import Series, Trace
from itttrace.trace.counters import QUOTA, THROTTLED


@dataclass(frozen=True)
class Throttling:
    """Of the whole cgroup, which may hold more than the program."""

    quota_cores: float | None
    throttled_ns: int  # summed over the cores, so it can exceed the run's duration


def sampled(trace: Trace, name: str, pid: int | None = None) -> Series | None:
    """A counter of ours. One of the program's may have the same name, but has no unit."""
    for series in trace.counters:
        if series.name == name and series.pid == pid and series.unit and len(series.value):
            return series
    return None


def reasons(trace: Trace, *prefixes: str) -> str:
    """Why the counters whose names begin so have no samples."""
    names_by_reason: dict[str, list[str]] = {}
    for name, why in trace.unavailable.items():
        if name.startswith(prefixes):
            names_by_reason.setdefault(why, []).append(name)
    return "; ".join(_reason(why, names) for why, names in names_by_reason.items())


def _reason(why: str, names: list[str]) -> str:
    is_whole_family = "." not in names[0]  # "energy", as opposed to "energy.dram"
    if is_whole_family:
        return why
    return f"{', '.join(names)}: {why}"


def throttling(trace: Trace) -> Throttling:
    throttled = sampled(trace, THROTTLED)
    if throttled is None:
        why = reasons(trace, "cgroup") or "use `itttrace run`"
        raise Unavailable(f"no record of CPU throttling: {why}")
    quota = sampled(trace, QUOTA)
    seconds = throttled.value[throttled.time_ns >= 0]
    return Throttling(
        quota_cores=float(quota.value.min()) if quota else None,
        throttled_ns=round(np.ptp(seconds) * 1e9) if len(seconds) else 0,
    )
