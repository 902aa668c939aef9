"""Power domains: the energy that each had used by any moment, from joules or from watts."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from itttrace import units
from itttrace.analysis.resources.counters import reasons
from itttrace.errors import Unavailable
from itttrace.trace import Series, Trace
from itttrace.trace.counters import ENERGY, POWER
from itttrace.trace.spans import Floats, Mask

PREFIX_OF_UNIT = {"joules": ENERGY, "watts": POWER}
# An integrated GPU draws nothing while it sleeps.
MAY_REST = re.compile("uncore|gfx|plane 1", re.IGNORECASE)
STALL_NS = 1e9  # any other counter that ends with so long a rest has frozen
# No line is drawn between readings of watts that lie this far apart, and so many times the usual.
HOLE_NS = 5e9
HOLE_INTERVALS = 10
# The first sample comes just after the launch. So much of either end of the run is filled in, at
# the power of the nearest few intervals.
EDGE_NS = 250e6
EDGE_INTERVALS = 3
NOTABLE_EDGES = 0.01  # of the run


@dataclass(frozen=True)
class Usage:
    """For each of a row of intervals."""

    joules: Floats
    covered_ns: Floats  # how much of the interval the samples account for

    def mean_watts(self) -> float:
        return watts(self.joules.sum(), self.covered_ns.sum())


@dataclass(frozen=True)
class PowerDomain:
    name: str
    time_ns: Floats
    joules: Floats  # used by each of those times
    covered_ns: Floats  # how much of the time until then the samples account for
    resolution_ns: float
    notes: tuple[str, ...]

    def between(self, edges: ArrayLike) -> Usage:
        """Between each two neighbouring moments."""
        moments = np.asarray(edges, float)
        return Usage(
            joules=np.diff(np.interp(moments, self.time_ns, self.joules)),
            covered_ns=np.diff(np.interp(moments, self.time_ns, self.covered_ns)),
        )

    def curve(self, end_ns: int) -> Series:
        """The mean watts over the interval that ends at each time, NaN where nothing was read.

        The first point repeats the second at the start of its interval, so the series draws as
        steps ("steps-pre").
        """
        edges = np.unique(self.time_ns.clip(0, end_ns).round())
        usage = self.between(edges)
        covered_ns = np.where(usage.covered_ns > 0, usage.covered_ns, np.nan)
        means = usage.joules / covered_ns * 1e9
        return Series(self.name, "watts", edges.astype(np.int64), np.append(means[:1], means))


def watts(joules: float, ns: float) -> float:
    return joules / ns * 1e9 if ns else np.nan


def domain_name(counter: str) -> str:
    return counter.partition(".")[2]


def power_domains(trace: Trace) -> list[PowerDomain]:
    """Those with samples during the run. They may lie inside one another: never add them up."""
    measured = list(filter(_measures_power, trace.counters))
    if not measured:
        return []
    end_ns = trace.end_ns()
    domains = [_domain(series, end_ns) for series in measured]
    return [domain for domain in domains if domain.between([0, end_ns]).joules.sum() > 0]


def require_domains(trace: Trace, domains: list[PowerDomain]) -> None:
    if not domains:
        why = reasons(trace, "energy", "power")
        why = why or f"this {trace.run.source} has no two samples of it"
        raise Unavailable(
            f"energy is unavailable ({why}): "
            "see `itttrace doctor`, or add a meter's log with --power-log"
        )


def _measures_power(series: Series) -> bool:
    prefix = PREFIX_OF_UNIT.get(series.unit)
    return prefix is not None and series.name.startswith(prefix) and len(series.value) > 1


def _domain(series: Series, end_ns: int) -> PowerDomain:
    name = domain_name(series.name)
    fresh = _fresh_readings(series)
    time = series.time_ns[fresh].astype(float)
    resolution_ns = float(np.median(np.diff(time)))
    usage = _between_readings(series.unit, time, series.value[fresh], resolution_ns)

    longest_fill = min(EDGE_NS, (min(time[-1], end_ns) - max(time[0], 0)) / 2)
    head_ns = _filled(time[0], longest_fill)
    tail_ns = _filled(end_ns - time[-1], longest_fill)
    head_joules = head_ns * _joules_per_ns(usage, slice(EDGE_INTERVALS))
    tail_joules = tail_ns * _joules_per_ns(usage, slice(-EDGE_INTERVALS, None))

    notes = []
    if not fresh[-1]:
        froze = units.duration(time[-1])
        notes.append(f"{name} froze at {froze}, and is unavailable from then on.")
    if head_ns + tail_ns > NOTABLE_EDGES * end_ns:
        filled = units.duration(head_ns + tail_ns)
        notes.append(f"{filled} at the ends of the run had no sample: the nearest power stands in.")
    return PowerDomain(
        name=name,
        time_ns=np.concatenate([[time[0] - head_ns], time, [time[-1] + tail_ns]]),
        joules=np.cumsum(np.concatenate([[0, head_joules], usage.joules, [tail_joules]])),
        covered_ns=np.cumsum(np.concatenate([[0, head_ns], usage.covered_ns, [tail_ns]])),
        resolution_ns=resolution_ns,
        notes=tuple(notes),
    )


def _fresh_readings(series: Series) -> Mask:
    """Repeated joules mean that the counter was not refreshed, not that the power was 0."""
    counts_up = series.unit == "joules" and series.value[-1] > series.value[0]
    if not counts_up or MAY_REST.search(domain_name(series.name)):
        return np.ones(len(series.value), np.bool_)
    fresh: Mask = np.diff(series.value, prepend=-np.inf) > 0
    last_rest_ns = series.time_ns[-1] - series.time_ns[fresh][-1]
    fresh[-1] = last_rest_ns < STALL_NS
    return fresh


def _between_readings(unit: str, time: Floats, value: Floats, resolution_ns: float) -> Usage:
    covered_ns = np.diff(time)
    if unit == "joules":
        return Usage(np.diff(value), covered_ns)
    covered_ns[covered_ns > max(HOLE_NS, HOLE_INTERVALS * resolution_ns)] = 0
    mean_watts = (value[:-1] + value[1:]) / 2
    return Usage(mean_watts * covered_ns / 1e9, covered_ns)


def _filled(gap_ns: float, longest_ns: float) -> float:
    return gap_ns if 0 < gap_ns <= longest_ns else 0.0


def _joules_per_ns(usage: Usage, intervals: slice) -> float:
    return float(usage.joules[intervals].sum() / (usage.covered_ns[intervals].sum() or 1))
