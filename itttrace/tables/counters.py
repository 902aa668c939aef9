"""The program's own ITT counters, and those sampled beside it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.resources.counters import reasons
from itttrace.errors import Error, Unavailable
from itttrace.tables.selection import matcher
from itttrace.tables.table import Table
from itttrace.trace import Series, Trace
from itttrace.trace.intervals import Window

MOST_LISTED = 30


def counters(
    analysis: Analysis,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    """A row for each sample, counter after counter. `name` is a counter's name, or a pattern."""
    trace = analysis.trace
    if not trace.counters:
        why = reasons(trace, "") or "use `itttrace run`"
        raise Unavailable(f"no counters in this {trace.run.source}: {why}")
    chosen = trace.counters if name is None else _named(trace, name)
    chosen = sorted(chosen, key=_is_detail)

    frame = _samples(chosen)
    # Without a window, the samples of the idle baseline are there too, before time 0.
    if start_ns is not None or end_ns is not None:
        window = Window.between(start_ns, end_ns)
        frame = frame[window.holds(frame["time_ns"])].reset_index(drop=True)
    if name is not None:
        return Table(frame)
    return Table(frame, notes=_notes(trace, chosen))


def _named(trace: Trace, name: str) -> list[Series]:
    matches = matcher(name)
    exact = [series for series in trace.counters if series.name == name]
    similar = [series for series in trace.counters if matches(series.name)]
    if exact or similar:
        return exact or similar
    if why := reasons(trace, name):
        raise Unavailable(f"{name} is unavailable: {why}")
    choices = units.listed(_names(trace.counters), MOST_LISTED)
    raise Error(f"there is no counter {name!r}: choose from {choices}")


def _is_detail(series: Series) -> bool:
    """Our counters of single processes, which come last."""
    return series.pid is not None and bool(series.unit)


def _samples(chosen: list[Series]) -> pd.DataFrame:
    sizes = [len(series.time_ns) for series in chosen]
    return pd.DataFrame(
        {
            "name": np.array([series.name for series in chosen], object).repeat(sizes),
            "time_ns": np.concatenate([series.time_ns for series in chosen]),
            "value": np.concatenate([series.value for series in chosen]),
            "unit": np.array([series.unit for series in chosen], object).repeat(sizes),
            "pid": pd.array([series.pid for series in chosen], "Int64").repeat(sizes),
        }
    )


def _notes(trace: Trace, chosen: list[Series]) -> list[str]:
    names = _names(chosen)
    amount = units.plural(len(names), "counter")
    return [
        f"--name picks among {amount}: {units.listed(names, MOST_LISTED)}.",
        *(f"{name} is unavailable: {why}." for name, why in trace.unavailable.items()),
    ]


def _names(chosen: list[Series]) -> list[str]:
    return list(dict.fromkeys(series.name for series in chosen))
