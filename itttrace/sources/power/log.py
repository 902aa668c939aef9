"""What every kind of power log is read into."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.trace import Series, counters
from itttrace.trace.spans import Ints

Floats = NDArray[np.float64]
Row = Sequence[str]

OVERLOAD = 1e20  # instruments write 9.9E37 for a reading out of range


class Times(NamedTuple):
    """The time of each row, in ns."""

    # From 1970 in UTC; from 1970 on a clock whose zone is not given; from some midnight; from the log's start.
    kind: Literal["unix", "local", "time of day", "elapsed"]
    readings: list[Ints]  # more than one where a date such as 01/02 reads two ways


class Column(NamedTuple):
    unit: Literal["joules", "watts"]
    values: Floats  # NaN where a row has none


@dataclass
class Log:
    path: Path
    source: str
    columns: dict[str, Column]  # by domain
    times: Times | None
    intervals: bool  # whether a row covers the time since the row before, rather than a moment
    lacks: str = ""  # why there are no times, and the remedy
    first_ns: int | None = None  # the length of the first interval, where the log gives it
    unavailable: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for domain, (_, values) in list(self.columns.items()):
            if (negative := values < 0).any():
                self.notices.append(f"Skipped {units.plural(negative.sum(), 'negative figure')} of {domain}.")
                self.columns[domain].values[negative] = np.nan
            if not (values > 0).any():
                why = "it is 0 in every row" if (values == 0).any() else "no row has a figure"
                self.unavailable[counters.ENERGY + domain] = f"{why} of {self.path.name}"
                del self.columns[domain]
        if not self.columns:
            why = "; ".join(f"{name.removeprefix(counters.ENERGY)}: {why}" for name, why in self.unavailable.items())
            raise Error(f"{self.path} has no usable power figure ({why}): check that the logger can read its counters")
        if self.times and self.first_ns is None and np.ptp(self.times.readings[0]) == 0:
            self.times = None
            self.lacks = "has one sample, and does not give the length of its interval: log at least two"

    def edges(self, time_ns: Ints) -> Ints:
        """The rows' times, after the start of the first interval where rows are intervals."""
        if not self.intervals:
            return time_ns
        steps = np.diff(np.unique(time_ns)).astype(float)
        return np.concatenate([[time_ns.min() - (self.first_ns or int(np.median(steps)))], time_ns])

    def series(self, edges: Ints) -> Iterator[Series]:
        """A counter for each domain, given `edges` on the trace's clock."""
        for domain, (unit, values) in self.columns.items():
            rows = pd.Series(values).groupby(edges[-len(values) :])  # in time order, and one row for each time
            if not self.intervals:
                watts = rows.mean().dropna()
                yield Series(counters.POWER + domain, "watts", watts.index.to_numpy(np.int64), np.asarray(watts, float))
                continue
            time_ns = np.unique(edges)
            seconds = np.diff(time_ns) / 1e9
            joules = rows.sum(min_count=1).to_numpy() if unit == "joules" else rows.mean().to_numpy() * seconds
            if (missing := np.isnan(joules)).any():
                joules = np.where(missing, seconds * np.nansum(joules) / seconds[~missing].sum(), joules)
                self.notices.append(
                    f"{domain} lacks {units.plural(missing.sum(), 'figure')}: its mean power stands in."
                )
            yield Series(counters.ENERGY + domain, "joules", time_ns, np.concatenate([[0], np.cumsum(joules)]))

    def untimed(self) -> dict[str, float]:
        """Mean watts or total joules, whichever the rows give."""
        return {
            (counters.POWER if unit == "watts" else counters.ENERGY) + domain: float(
                np.nanmean(values) if unit == "watts" else np.nansum(values)
            )
            for domain, (unit, values) in self.columns.items()
        }


def cells(rows: Sequence[Row], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def figures(texts: Sequence[str], decimal: str = ".") -> Floats:
    """NaN stands for a cell without a number. `decimal` is the mark to assume where no cell shows it."""
    mark = text.decimal_mark(texts, decimal)
    known = {cell: text.number(cell, mark) for cell in set(texts)}
    values = np.array([known[cell] for cell in texts], float)
    return np.where(np.abs(values) < OVERLOAD, values, np.nan)
