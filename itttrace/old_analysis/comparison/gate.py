"""The decision behind --fail-above."""

from __future__ import annotations

from itttrace import units
from itttrace.errors import Error
from itttrace.old_analysis.comparison import Comparison
from itttrace.old_analysis.comparison.noise import MIN_CALLS, SLOWER, TOO_FEW

MIN_JUDGED = 0.5  # of the time in steady calls


def check(comparison: Comparison, limit: float) -> tuple[bool, list[str]]:
    """Whether steady latency is worse by more than that fraction and beyond noise, and sentences that say so.

    Raises Error rather than pass what could not be compared.
    """
    failed, lines, allowed = False, [], f"the limit of {100 * limit:g}%"
    for row in comparison.latency.to_dict("records"):
        name = f"{row['model']} {row['phase']}".strip()
        if row["verdict"] == SLOWER and row["change"] > limit:
            failed = True
            lines.append(f"Regression: {name} is {row['change']:.1%} slower, above {allowed}.")
        elif row["verdict"] != TOO_FEW and max(row["change"], row["p50_change"]) > limit:
            lines.append(
                f"Inconclusive: {name} changed by {row['change']:+.1%}, and its median by {row['p50_change']:+.1%}, "
                f"but noise could have taken it above {allowed}. Record more calls, on a quieter machine."
            )
    if failed:
        return True, lines
    if comparison.judged_share < MIN_JUDGED:
        raise Error(f"--fail-above cannot judge these runs: {_obstacle(comparison)}")
    if comparison.judged_share < 0.99:
        lines.append(f"Only {units.percent(comparison.judged_share)} of the time in steady calls could be judged.")
    worst = comparison.latency["high_change"].max()
    return False, lines or [f"Passed: steady latency is within {allowed} (with noise, {worst:+.1%} at the worst)."]


def _obstacle(comparison: Comparison) -> str:
    latency = comparison.latency
    if latency.empty:
        return "no model has steady inferences in both; trace several calls of it with `itttrace run`"
    if not latency["same_shapes"].all():
        return "their input shapes differ; give both the same inputs"
    if latency["low_change"].isna().any():
        return f"each side needs at least {MIN_CALLS} steady calls after the first; record more"
    return "most of their time is in models or input shapes that only one has; give both the same work"
