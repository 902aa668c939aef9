"""How the steady latency of a pair of models changed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itttrace.analysis.calls import measures
from itttrace.comparing import noise
from itttrace.comparing.calls import PairedCalls, Subject
from itttrace.comparing.sides import Sides

UNCLEAR = "unclear"


@dataclass(frozen=True)
class LatencyChange:
    """Changes are fractions of BASE, and NaN where unknown."""

    subject: Subject
    verdict: str
    fast_ns: Sides[int]  # at the quantile that stands for a run
    change: float
    low_change: float
    high_change: float
    p50_ns: Sides[float]  # unlike that of `measured`, with the same mix of shapes on both sides
    p50_change: float
    measured: Sides[measures.Latency]
    same_shapes: bool
    covered_ns: Sides[int]  # the time in steady calls that it speaks for

    @property
    def delta_ns(self) -> int:
        return self.fast_ns.new - self.fast_ns.base

    @property
    def has_range(self) -> bool:
        """Whether there were calls enough to tell the noise."""
        return not math.isnan(self.low_change)

    def row(self) -> dict[str, Any]:
        return {
            **self.subject.columns(),
            "new_model": self.subject.labels.new,
            **self.fast_ns.columns("ns"),
            "delta_ns": self.delta_ns,
            "change": self.change,
            "low_change": self.low_change,
            "high_change": self.high_change,
            "verdict": self.verdict,
            **self.p50_ns.columns("p50_ns"),
            "p50_change": self.p50_change,
            **self.measured.map(lambda side: side.p99_ns).columns("p99_ns"),
            **self.measured.map(lambda side: side.per_second).columns("per_second"),
            **self.measured.map(lambda side: side.count).columns("count"),
            "same_shapes": self.same_shapes,
        }


def latency_change(paired: PairedCalls, run_noise: float) -> LatencyChange:
    samples = paired.calls.map(_sample)
    (fast,) = noise.contrast(samples, run_noise).to_dict("records")
    p50_ns = _medians(paired.calls)
    p50_change = p50_ns.new / (p50_ns.base or math.nan) - 1

    verdict = fast["verdict"]
    median_agrees = fast["low_change"] - run_noise <= p50_change <= fast["high_change"] + run_noise
    if verdict == noise.SAME and not median_agrees:
        # Either a run was disturbed, or the change spares some calls: the times cannot tell which.
        verdict = UNCLEAR

    return LatencyChange(
        subject=paired.subject,
        verdict=verdict,
        fast_ns=Sides(int(fast["base_ns"]), int(fast["new_ns"])),
        change=fast["change"],
        low_change=fast["low_change"],
        high_change=fast["high_change"],
        p50_ns=p50_ns,
        p50_change=p50_change,
        measured=paired.calls.map(_measured),
        same_shapes=paired.same_shapes,
        covered_ns=paired.covered_ns,
    )


def _sample(calls: pd.DataFrame) -> noise.Sample:
    return noise.Sample(calls[["duration_ns"]], calls["shape_number"])


def _medians(calls: Sides[pd.DataFrame]) -> Sides[float]:
    weights = noise.shape_weights(calls.map(lambda side: side["shape_number"]))
    by_shape = calls.map(lambda side: side["duration_ns"].groupby(side["shape_number"]).median())
    return by_shape.map(lambda medians: float(weights @ medians))


def _measured(calls: pd.DataFrame) -> measures.Latency:
    found = measures.latency(calls)
    assert found is not None  # steady calls are completed, and each side has some
    return found
