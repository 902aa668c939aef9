"""The decision behind --fail-above."""

from __future__ import annotations

from itttrace import units
from itttrace.analysis.comparison import Comparison
from itttrace.analysis.comparison.noise import MIN_CALLS, SLOWER
from itttrace.errors import Error

MIN_JUDGED = 0.5  # of the time in steady calls


def check(comparison: Comparison, limit: float) -> tuple[bool, list[str]]:
    """Whether steady latency is worse by more than that fraction and beyond noise, and sentences that say so.

    Raises Error rather than pass what could not be compared.
    """
    above = comparison.latency[comparison.latency["change"] > limit]
    failed, lines = bool((above["verdict"] == SLOWER).any()), []
    for row in above.to_dict("records"):
        name = f"{row['model']} {row['phase']}".strip()
        worse = f"{name} is {units.percent(row['change'])} slower, above the limit of {100 * limit:g}%"
        doubt = f"Inconclusive ({row['verdict']}): {worse}. Record more calls, on a quieter machine."
        lines.append(f"Regression: {worse}." if row["verdict"] == SLOWER else doubt)
    if failed:
        return True, lines
    if comparison.judged_share < MIN_JUDGED:
        raise Error(f"--fail-above cannot judge these runs: {_obstacle(comparison)}")
    if comparison.judged_share < 0.99:
        lines.append(f"Only {units.percent(comparison.judged_share)} of the time in steady calls could be judged.")
    return False, lines or [f"Passed: no steady latency is more than {100 * limit:g}% worse."]


def _obstacle(comparison: Comparison) -> str:
    latency = comparison.latency
    if latency.empty:
        return "no model has steady inferences in both; trace several calls of it with `itttrace run`"
    if not latency["same_shapes"].all():
        return "their input shapes differ; give both the same inputs"
    if latency["low_change"].isna().any():
        return f"each side needs at least {MIN_CALLS} steady calls after the first; record more"
    return "most of their time is in models or input shapes that only one has; give both the same work"
