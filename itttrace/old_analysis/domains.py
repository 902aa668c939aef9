"""Power domains: the energy that each had used by any moment, whether it counts joules or reports watts."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itttrace import units
from itttrace.trace import Series, Trace, once
from itttrace.trace.counters import ENERGY, POWER

Floats = NDArray[np.float64]

MAY_REST = re.compile("uncore|gfx|plane 1", re.IGNORECASE)  # an integrated GPU draws nothing while it sleeps
STALL_NS = 1e9  # any other counter that ends with so long a rest has frozen
HOLE_NS = 5e9  # no line is drawn between readings of watts that lie this far apart, and ten times the usual
# The first sample comes just after the launch. So much of either end of the run is filled in at the nearest power.
EDGE_NS = 250e6


@dataclass(frozen=True)
class Domain:
    name: str
    time_ns: Floats
    joules: Floats  # used by each of those times
    covered_ns: Floats  # how much of the time until then the samples account for
    resolution_ns: float
    notes: tuple[str, ...]

    def between(self, edges: ArrayLike) -> tuple[Floats, Floats]:
        """The joules between each two neighbouring moments, and the ns of that time that the samples cover."""
        moments = np.asarray(edges, float)
        joules, covered = (np.interp(moments, self.time_ns, column) for column in (self.joules, self.covered_ns))
        return np.diff(joules), np.diff(covered)


@once
def domains(trace: Trace) -> list[Domain]:
    """Those with samples during the run. They may lie inside one another, so they are never added up."""
    found = []
    for series in trace.counters:
        if series.name.startswith({"joules": ENERGY, "watts": POWER}.get(series.unit, ())) and len(series.value) > 1:
            domain = _domain(series, run_end(trace))
            if domain.between([0, run_end(trace)])[0][0] > 0:
                found.append(domain)
    return found


@once
def run_end(trace: Trace) -> int:
    """For a run that was killed before its length was written, the last sample."""
    last = (int(series.time_ns[-1]) for series in trace.counters if len(series.time_ns))
    return trace.run.duration_ns or max(last, default=0)


def _domain(series: Series, end_ns: int) -> Domain:
    name = series.name.partition(".")[2]
    time, value, notes = series.time_ns.astype(float), series.value, []
    if series.unit == "joules" and not MAY_REST.search(name) and value[-1] > value[0]:
        # A repeated figure means that the counter was not refreshed, not that the power was 0.
        fresh = np.diff(value, prepend=-np.inf) > 0
        fresh[-1] = fresh[-1] or time[-1] - time[fresh][-1] < STALL_NS
        if not fresh[-1]:
            notes.append(f"{name} froze at {units.duration(time[fresh][-1])}, and is unavailable from then on.")
        time, value = time[fresh], value[fresh]
    covered = np.diff(time)
    resolution = float(np.median(covered))
    if series.unit == "watts":
        covered[covered > max(HOLE_NS, 10 * resolution)] = 0
        joules = (value[:-1] + value[1:]) / 2 * covered / 1e9
    else:
        joules = np.diff(value)

    limit = min(EDGE_NS, (min(time[-1], end_ns) - max(time[0], 0)) / 2)
    head, tail = (gap if 0 < gap <= limit else 0.0 for gap in (time[0], end_ns - time[-1]))
    if head + tail > 0.01 * end_ns:
        notes.append(
            f"{units.duration(head + tail)} at the ends of the run had no sample: the nearest power stands in."
        )
    first, last = (joules[near].sum() / (covered[near].sum() or 1) for near in (slice(3), slice(-3, None)))
    return Domain(
        name,
        np.concatenate([[time[0] - head], time, [time[-1] + tail]]),
        np.cumsum(np.concatenate([[0, head * first], joules, [tail * last]])),
        np.cumsum(np.concatenate([[0, head], covered, [tail]])),
        resolution,
        tuple(notes),
    )
