"""How the steady calls of a pair of models changed: the fast ones, and the tail."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from itttrace.analysis.calls import measures
from itttrace.comparing import LATENCY, P99, estimates, noise
from itttrace.comparing.calls import Calls, PairedCalls, Subject
from itttrace.comparing.change import NOT_ALIKE, OTHER_SHAPES, UNCLEAR, Change
from itttrace.comparing.sides import Sides
from itttrace.trace.quantiles import quantile
from itttrace.trace.spans import Floats, Ints

OTHER_BATCHES = (
    "their batch sizes differ, and a tail cannot be shared out among items; judge the throughput"
)
OTHER_MIX = "their mix of input shapes differs enough to move the tail; give both the same inputs"


@dataclass(frozen=True, kw_only=True)
class LatencyChange(Change):
    """Its values are at the quantile that stands for a run."""

    subject: Subject
    p50_ns: Sides[float]  # unlike that of `measured`, with the same mix of shapes on both sides
    measured: Sides[measures.Latency]  # of whole calls
    unsteadiness: Sides[float]  # the fast calls, as a multiple of the very fastest
    same_shapes: bool
    batch_sizes: Sides[float] | None  # where they differ: the times are then of an item

    @property
    def p50_change(self) -> float:
        return self.p50_ns.new / (self.p50_ns.base or math.nan) - 1

    def row(self) -> dict[str, Any]:
        return {
            **self.subject.columns(),
            "new_model": self.subject.labels.new,
            **self.contrast("ns"),
            **self.p50_ns.columns("p50_ns"),
            "p50_change": self.p50_change,
            **self.measured.map(lambda side: side.p99_ns).columns("p99_ns"),
            **self.measured.map(lambda side: side.per_second).columns("per_second"),
            **self.counts.columns("count"),
            "same_shapes": self.same_shapes,
            **(self.batch_sizes.columns("batch") if self.batch_sizes else {}),
        }


def latency_change(paired: PairedCalls, run_noise: float) -> LatencyChange:
    (fast,) = noise.contrast(paired.calls.map(_sample), run_noise)
    found = LatencyChange(
        metric=LATENCY,
        name=str(paired.subject),
        statistic="p10 for each item" if paired.batch_sizes else "p10",
        values=Sides(fast["base_ns"], fast["new_ns"]),
        counts=paired.calls.map(len),
        subject=paired.subject,
        covered_ns=paired.covered_ns,
        p50_ns=_medians(paired.calls),
        measured=paired.calls.map(_measured),
        unsteadiness=paired.calls.map(_unsteadiness),
        same_shapes=paired.same_shapes,
        batch_sizes=paired.batch_sizes,
    )
    if not paired.same_shapes:
        return found.withheld(OTHER_SHAPES, NOT_ALIKE)
    if fast["verdict"] == noise.TOO_FEW:
        return found.too_few(f"{noise.MIN_CALLS} steady calls after the first")

    found = found.judged(found.values, fast["low_change"], fast["high_change"])
    agrees = found.low_change - run_noise <= found.p50_change <= found.high_change + run_noise
    if found.verdict == noise.SAME and not agrees:
        # Either a run was disturbed, or the change spares some calls: the times cannot tell which.
        return replace(found, verdict=UNCLEAR)
    return found


def tail_change(paired: PairedCalls, run_noise: float) -> Change:
    tails = paired.calls.map(lambda side: estimates.tail(side.duration_ns.astype(float)))
    found = Change(
        metric=P99,
        name=f"the tail of {paired.subject}",
        statistic="p99",
        values=tails.map(lambda side: side.likely),
        counts=paired.calls.map(len),
        subject=paired.subject,
        covered_ns=paired.covered_ns,
    )
    if not paired.same_shapes:
        return found.withheld(OTHER_SHAPES, NOT_ALIKE)
    if paired.batch_sizes:
        return found.withheld(OTHER_BATCHES, NOT_ALIKE)
    found = found.estimated(tails, run_noise, f"{estimates.MIN_TAIL_CALLS} steady calls for a p99")
    if found.has_range and _mix_moves_the_tail(paired.calls, run_noise):
        return found.withheld(OTHER_MIX, NOT_ALIKE)
    return found


def _mix_moves_the_tail(calls: Sides[Calls], run_noise: float) -> bool:
    """Whether the tails would differ even if each shape took in NEW what it took in BASE."""
    usual_ns = _medians_by_shape(calls.base.duration_ns, calls.base.shape_number)
    numbers = np.unique(calls.base.shape_number)
    as_in_base = calls.map(lambda side: usual_ns[numbers.searchsorted(side.shape_number)])
    tails = as_in_base.map(lambda times: float(quantile(times, estimates.TAIL)))
    return max(tails) > min(tails) * (1 + run_noise)


def _sample(calls: Calls) -> noise.Sample:
    return noise.Sample(calls.item_ns[:, np.newaxis], calls.shape_number)


def _medians(calls: Sides[Calls]) -> Sides[float]:
    weights = noise.shape_weights(calls.map(lambda side: side.shape_number))
    by_shape = calls.map(lambda side: _medians_by_shape(side.item_ns, side.shape_number))
    return by_shape.map(lambda medians: float(weights @ medians))


def _medians_by_shape(times: Floats | Ints, shapes: Ints) -> Floats:
    """In the order of the shapes' numbers."""
    ordered = times[np.lexsort((times, shapes))]
    _, counts = np.unique(shapes, return_counts=True)
    firsts = counts.cumsum() - counts
    medians: Floats = (ordered[firsts + (counts - 1) // 2] + ordered[firsts + counts // 2]) / 2
    return medians


def _unsteadiness(calls: Calls) -> float:
    """Each call is set against the fastest of its shape."""
    times = calls.item_ns.clip(min=1)
    fastest = np.full(calls.shape_number.max() + 1, np.inf)
    np.minimum.at(fastest, calls.shape_number, times)
    return float(quantile(times / fastest[calls.shape_number], noise.FAST))


def _measured(calls: Calls) -> measures.Latency:
    found = measures.latency_of_times(calls.start_ns, calls.end_ns)
    assert found is not None  # steady calls are completed, and each side has some
    return found
