"""The decision behind --fail-above."""

from __future__ import annotations

import math
from dataclasses import dataclass

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.comparing.benchmarks import BenchmarkChange
from itttrace.comparing.differences import Differences
from itttrace.comparing.latency import LatencyChange
from itttrace.comparing.noise import MIN_CALLS, NO_SPREAD, SLOWER, TOO_FEW
from itttrace.comparing.sides import Sides
from itttrace.errors import Error

# Shares of the time in steady calls.
MIN_JUDGED = 0.5
FULLY_JUDGED = 0.99


@dataclass(frozen=True)
class Decision:
    failed: bool
    messages: list[str]  # sentences that say why


def decide(found: Differences, limit: float) -> Decision:
    """Whether steady latency is worse by more than that fraction, and beyond noise.

    Raises Error rather than pass what could not be compared.
    """
    if found.benchmark:
        return _decide_by_medians(found.benchmark, limit)
    objections = (_objection(latency, limit) for latency in found.latencies)
    messages = list(filter(None, objections))
    if any(_is_regression(latency, limit) for latency in found.latencies):
        return Decision(failed=True, messages=messages)

    judged = _judged_share(found)
    if judged < MIN_JUDGED:
        raise Error(f"--fail-above cannot judge these runs: {_obstacle(found.latencies)}")
    if judged < FULLY_JUDGED:
        share = units.percent(judged)
        messages.append(f"Only {share} of the time in steady calls could be judged.")
    if not messages:
        worst = max(latency.high_change for latency in found.latencies if latency.has_range)
        messages.append(
            f"Passed: steady latency is within {_named(limit)} "
            f"(with noise, {worst:+.1%} at the worst)."
        )
    return Decision(failed=False, messages=messages)


def _decide_by_medians(found: BenchmarkChange, limit: float) -> Decision:
    if obstacle := _obstacle_of_medians(found, limit):
        raise Error(f"--fail-above cannot judge these runs: {obstacle}")
    median = f"the median of {found.subject} changed by {found.change:+.1%}"
    if found.change <= limit:
        return Decision(failed=False, messages=[f"Passed: {median}, within {_named(limit)}."])
    if found.verdict == SLOWER:
        return Decision(failed=True, messages=[f"Regression: {median}, above {_named(limit)}."])
    doubt = (
        f"Inconclusive: {median}, but noise could have taken it above {_named(limit)}. "
        "Run benchmark_app for longer, on a quieter machine."
    )
    return Decision(failed=False, messages=[doubt])


def _obstacle_of_medians(found: BenchmarkChange, limit: float) -> str | None:
    if not found.same_shapes:
        return "their batch sizes or input shapes differ; give both the same"
    if math.isnan(found.change):
        return "a side has no median latency above 0, as with MULTI or -latency_percentile"
    if found.verdict == TOO_FEW:
        return f"each side needs at least {MIN_CALLS} iterations; run more"
    if found.verdict == NO_SPREAD and found.change > limit:
        return (
            f"the median changed by {found.change:+.1%}, but a side lacks the fastest call, "
            "which tells that from noise; benchmark_app gives it from 2022.1"
        )
    return None


def _is_regression(latency: LatencyChange, limit: float) -> bool:
    return latency.verdict == SLOWER and latency.change > limit


def _objection(latency: LatencyChange, limit: float) -> str | None:
    subject = latency.subject
    if _is_regression(latency, limit):
        return f"Regression: {subject} is {latency.change:.1%} slower, above {_named(limit)}."
    if latency.verdict != TOO_FEW and max(latency.change, latency.p50_change) > limit:
        return (
            f"Inconclusive: {subject} changed by {latency.change:+.1%}, "
            f"and its median by {latency.p50_change:+.1%}, "
            f"but noise could have taken it above {_named(limit)}. "
            "Record more calls, on a quieter machine."
        )
    return None


def _named(limit: float) -> str:
    return f"the limit of {100 * limit:g}%"


def _judged_share(found: Differences) -> float:
    """Of the time in steady calls, on the side where less of it has a like-for-like verdict."""
    judged = [each.covered_ns for each in found.latencies if each.has_range and each.same_shapes]
    judged_ns = Sides(sum(ns.base for ns in judged), sum(ns.new for ns in judged))
    return min(found.analyses.map_with(judged_ns, _share_of_steady_time))


def _share_of_steady_time(analysis: Analysis, time_ns: int) -> float:
    steady_ns = int(analysis.steady_calls["duration_ns"].sum())
    return time_ns / max(steady_ns, 1)


def _obstacle(latencies: list[LatencyChange]) -> str:
    if not latencies:
        return (
            "no model has steady inferences in both; trace several calls of it with `itttrace run`"
        )
    if not all(latency.same_shapes for latency in latencies):
        return "their input shapes differ; give both the same inputs"
    if not all(latency.has_range for latency in latencies):
        return f"each side needs at least {MIN_CALLS} steady calls after the first; record more"
    return (
        "most of their time is in models or input shapes that only one has; give both the same work"
    )
