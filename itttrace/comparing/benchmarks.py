"""How the latency changed between two runs of benchmark_app, which keeps no single calls.

The medians are compared. Interference only ever adds time, so a run's own latency is taken to lie
between its fastest call and its median. The slowest call says little: one disturbance sets it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from itttrace.analysis import Analysis
from itttrace.analysis.calls import benchmarks
from itttrace.analysis.calls.benchmarks import Division
from itttrace.comparing import noise
from itttrace.comparing.calls import Subject
from itttrace.comparing.latency import UNCLEAR
from itttrace.comparing.sides import Sides
from itttrace.trace.facts import BATCH, Benchmark, Model


@dataclass(frozen=True)
class BenchmarkChange:
    """Changes are fractions of BASE, and NaN where unknown."""

    subject: Subject
    measured: Sides[Benchmark]
    verdict: str
    change: float  # of the median
    low_change: float
    high_change: float
    same_shapes: bool
    divisions: Sides[Division] | None

    @property
    def mean_change(self) -> float:
        return _change(self.measured.map(lambda side: side.mean_ns))

    @property
    def throughput_change(self) -> float:
        return _change(self.measured.map(lambda side: side.frames_per_second))

    def row(self) -> dict[str, Any]:
        medians = self.measured.map(lambda side: side.median_ns)
        return {
            **self.subject.columns(),
            "new_model": self.subject.labels.new,
            **medians.columns("ns"),
            "delta_ns": _or_nan(medians.new) - _or_nan(medians.base),
            "change": self.change,
            "low_change": self.low_change,
            "high_change": self.high_change,
            "verdict": self.verdict,
            **medians.columns("p50_ns"),
            "p50_change": self.change,
            **self.measured.map(benchmarks.per_second).columns("per_second"),
            **self.measured.map(lambda side: side.iterations).columns("count"),
            "same_shapes": self.same_shapes,
        }


def benchmark_change(
    analyses: Sides[Analysis], pairs: list[Sides[str]], run_noise: float
) -> BenchmarkChange | None:
    """None unless both sides are benchmark_app's, which runs one model."""
    for labels in pairs:
        models = analyses.map_with(labels, lambda analysis, label: analysis.models[label])
        if models.base.benchmark and models.new.benchmark:
            measured = Sides(models.base.benchmark, models.new.benchmark)
            return _contrast(Subject(labels), models, measured, run_noise)
    return None


def divisions(models: Sides[Model]) -> Sides[Division] | None:
    """Where both sides have one."""
    base, new = models.map(benchmarks.division)
    return Sides(base, new) if base and new else None


def _contrast(
    subject: Subject, models: Sides[Model], measured: Sides[Benchmark], run_noise: float
) -> BenchmarkChange:
    change = _change(measured.map(lambda side: side.median_ns))
    least = measured.map(lambda side: max(_or_nan(side.min_ns) - side.resolution_ns / 2, 1))
    greatest = measured.map(lambda side: _or_nan(side.median_ns) + side.resolution_ns / 2)
    low = least.new / greatest.base / (1 + run_noise) - 1
    high = greatest.new / least.base * (1 + run_noise) - 1

    if any(side.iterations < noise.MIN_CALLS for side in measured):
        verdict = noise.TOO_FEW
    elif math.isnan(low + high + change):
        verdict = noise.NO_SPREAD
    elif low > 0:
        verdict = noise.SLOWER
    elif high < 0:
        verdict = noise.FASTER
    elif abs(change) > run_noise:
        verdict = UNCLEAR
    else:
        verdict = noise.SAME
    if verdict in (noise.TOO_FEW, noise.NO_SPREAD):
        low = high = math.nan
    return BenchmarkChange(
        subject, measured, verdict, change, low, high, _same_shapes(models), divisions(models)
    )


def _same_shapes(models: Sides[Model]) -> bool:
    """As far as both sides say."""
    batches = models.map(lambda model: model.settings.get(BATCH))
    shapes = models.map(lambda model: sorted(model.inputs.values()))
    return not any(all(sides) and sides.base != sides.new for sides in (batches, shapes))


def _change(figures: Sides[Any]) -> float:
    return _or_nan(figures.new) / (_or_nan(figures.base) or math.nan) - 1


def _or_nan(figure: float | None) -> float:
    return math.nan if figure is None else figure
