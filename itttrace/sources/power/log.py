"""What every kind of power log is read into."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from itttrace import units
from itttrace.errors import Error
from itttrace.trace import counters
from itttrace.trace.spans import Ints

Floats = NDArray[np.float64]

SECOND_NS = 10**9
DAY_SECONDS = 86_400
DAY_NS = DAY_SECONDS * SECOND_NS


class Epoch(Enum):
    """What a log's times count from."""

    UNIX = auto()  # 1970, in UTC
    LOCAL = auto()  # 1970, on a clock whose zone is not given
    MIDNIGHT = auto()  # of a day that is not given
    LOG_START = auto()


@dataclass(frozen=True)
class Times:
    """The time of each row, in ns."""

    epoch: Epoch
    readings: list[Ints]  # more than one where a date such as 01/02 reads two ways

    @property
    def preferred(self) -> Ints:
        """The reading to take where no run's date can decide. All have the same length."""
        return self.readings[0]


@dataclass(frozen=True)
class Untimed:
    """In place of `Times`, for a log that cannot be laid on a timeline."""

    why: str  # follows the file's name in a sentence, and ends in the remedy


class Unit(Enum):
    JOULES = auto()  # in the interval that the row ends
    WATTS = auto()


@dataclass(frozen=True)
class Column:
    unit: Unit
    values: Floats  # one for each of the log's rows; NaN where the row has none for this domain


@dataclass
class Log:
    """A column for each domain, over rows that may repeat a time and come in any order.

    What cannot be used is taken out when a log is made, and noted.
    """

    path: Path
    source: str
    columns: dict[str, Column]  # by domain
    times: Times | Untimed
    rows_are_intervals: bool  # a row covers the time since the row before, rather than a moment
    first_interval_ns: int | None = None  # where the log gives it
    unavailable: dict[str, str] = field(default_factory=dict)  # counter: why
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._drop_negative_figures()
        self._drop_empty_domains()
        if self._covers_no_time():
            self.times = Untimed(
                "has one sample, and does not give the length of its interval: log at least two"
            )

    def edges(self, time_ns: Ints) -> Ints:
        """The rows' times, after the start of the first interval where rows are intervals."""
        if not self.rows_are_intervals:
            return time_ns
        steps = np.diff(np.unique(time_ns)).astype(float)
        first_interval_ns = self.first_interval_ns or int(np.median(steps))
        return np.insert(time_ns, 0, time_ns.min() - first_interval_ns)

    def _drop_negative_figures(self) -> None:
        for domain, column in self.columns.items():
            negative = column.values < 0
            if negative.any():
                skipped = units.plural(negative.sum(), "negative figure")
                self.notices.append(f"Skipped {skipped} of {domain}.")
                column.values[negative] = np.nan

    def _drop_empty_domains(self) -> None:
        reasons = []
        for domain, column in list(self.columns.items()):
            if (column.values > 0).any():
                continue
            if (column.values == 0).any():
                why = f"it is 0 in every row of {self.path.name}"
            else:
                why = f"no row of {self.path.name} has a figure for it"
            del self.columns[domain]
            self.unavailable[counters.ENERGY + domain] = why
            reasons.append(f"{domain}: {why}")
        if not self.columns:
            raise Error(
                f"{self.path} has no usable power figure ({'; '.join(reasons)}): "
                "check that the logger can read its counters"
            )

    def _covers_no_time(self) -> bool:
        if isinstance(self.times, Untimed) or self.first_interval_ns is not None:
            return False
        return bool(np.ptp(self.times.preferred) == 0)
