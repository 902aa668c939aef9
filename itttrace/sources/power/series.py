"""The columns of a power log as a trace's counters."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.sources.power.log import SECOND_NS, Column, Floats, Log, Unit
from itttrace.trace import Series, counters
from itttrace.trace.spans import Ints


def of_domains(log: Log, edges: Ints) -> Iterator[Series]:
    """A counter for each domain, given the log's `edges` on the trace's clock."""
    for domain, column in log.columns.items():
        if log.rows_are_intervals:
            yield _energy(domain, column, edges, log.notices)
        else:
            yield _power(domain, column, edges)


def totals(log: Log) -> dict[str, float]:
    """For a log without times: mean watts or total joules, whichever the rows give."""
    found = {}
    for domain, column in log.columns.items():
        if column.unit is Unit.WATTS:
            found[counters.POWER + domain] = float(np.nanmean(column.values))
        else:
            found[counters.ENERGY + domain] = float(np.nansum(column.values))
    return found


def _power(domain: str, column: Column, time_ns: Ints) -> Series:
    """Watts in time order, with one figure for each time."""
    watts = pd.Series(column.values).groupby(time_ns).mean().dropna()
    moments = watts.index.to_numpy(np.int64)
    return Series(counters.POWER + domain, "watts", moments, np.asarray(watts, float))


def _energy(domain: str, column: Column, edges: Ints, notices: list[str]) -> Series:
    """Joules since the first edge."""
    time_ns = np.unique(edges)
    seconds = np.diff(time_ns) / SECOND_NS
    joules = _joules_of_intervals(column, edges[1:], seconds)
    missing = np.isnan(joules)
    if missing.any():
        at_mean_power = seconds * np.nansum(joules) / seconds[~missing].sum()
        joules = np.where(missing, at_mean_power, joules)
        lacking = units.plural(missing.sum(), "figure")
        notices.append(f"{domain} lacks {lacking}: its mean power stands in.")
    used = np.insert(np.cumsum(joules), 0, 0)
    return Series(counters.ENERGY + domain, "joules", time_ns, used)


def _joules_of_intervals(column: Column, end_ns: Ints, seconds: Floats) -> Floats:
    intervals = pd.Series(column.values).groupby(end_ns)
    if column.unit is Unit.JOULES:
        return np.asarray(intervals.sum(min_count=1), float)
    joules: Floats = np.asarray(intervals.mean(), float) * seconds
    return joules
