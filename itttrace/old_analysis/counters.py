"""The program's own ITT counters, and those sampled beside it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.errors import Error, Unavailable
from itttrace.old_analysis.selection import in_window, matcher
from itttrace.trace import Series, Trace
from itttrace.trace.counters import QUOTA, THROTTLED


class Throttling(NamedTuple):
    quota_cores: float | None
    throttled_ns: int  # summed over the cores, so it can exceed the run's duration


def counters(
    trace: Trace, name: str | None = None, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    """A row for each sample, counter after counter. `name` is a counter's name, or else a glob or a part of some."""
    if not trace.counters:
        raise Unavailable(f"no counters in this {trace.run.source}: {reasons(trace, '') or 'use `itttrace run`'}")
    chosen = trace.counters if name is None else _named(trace, name)
    chosen = sorted(chosen, key=lambda series: series.pid is not None and bool(series.unit))  # the detail comes last
    sizes = [len(series.time_ns) for series in chosen]
    table = pd.DataFrame(
        {
            "name": np.repeat(np.array([series.name for series in chosen], object), sizes),
            "time_ns": np.concatenate([series.time_ns for series in chosen]),
            "value": np.concatenate([series.value for series in chosen]),
            "unit": np.repeat(np.array([series.unit for series in chosen], object), sizes),
            "pid": pd.array([series.pid for series in chosen], "Int64").repeat(sizes),
        }
    )
    if start_ns is not None or end_ns is not None:
        table = table[in_window(table["time_ns"], start_ns, end_ns)].reset_index(drop=True)
    if name is None:
        names = list(dict.fromkeys(series.name for series in chosen))
        listed = ", ".join(names[:30]) + ", …" * (len(names) > 30)
        table.attrs["notes"] = [f"--name picks among {units.plural(len(names), 'counter')}: {listed}."]
        table.attrs["notes"] += [f"{counter} is unavailable: {why}." for counter, why in trace.unavailable.items()]
    return table


def throttling(trace: Trace) -> Throttling:
    """Of the whole cgroup, which may hold more than the program."""
    throttled, quota = sampled(trace, THROTTLED), sampled(trace, QUOTA)
    if throttled is None:
        raise Unavailable(f"no record of CPU throttling: {reasons(trace, 'cgroup') or 'use `itttrace run`'}")
    seconds = throttled.value[throttled.time_ns >= 0]
    return Throttling(float(quota.value.min()) if quota else None, round(np.ptp(seconds) * 1e9) if len(seconds) else 0)


def sampled(trace: Trace, name: str, pid: int | None = None) -> Series | None:
    """A counter of ours. One of the program's may have the same name, but has no unit."""
    return next((s for s in trace.counters if s.name == name and s.pid == pid and s.unit and len(s.value)), None)


def reasons(trace: Trace, *prefixes: str) -> str:
    """Why the counters whose names begin so have no samples."""
    by_reason: dict[str, list[str]] = {}
    for name, why in trace.unavailable.items():
        if name.startswith(prefixes):
            by_reason.setdefault(why, []).append(name)
    return "; ".join(f"{', '.join(names)}: {why}" if "." in names[0] else why for why, names in by_reason.items())


def _named(trace: Trace, name: str) -> list[Series]:
    exact = [series for series in trace.counters if series.name == name]
    if chosen := exact or [series for series in trace.counters if matcher(name)(series.name)]:
        return chosen
    if why := reasons(trace, name):
        raise Unavailable(f"{name} is unavailable: {why}")
    names = list(dict.fromkeys(series.name for series in trace.counters))
    raise Error(f"there is no counter {name!r}: choose from {', '.join(names[:30])}")
