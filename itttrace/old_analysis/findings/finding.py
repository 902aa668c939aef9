"""What a rule reports, and how much must be at stake for that to be worth reading."""

from __future__ import annotations

from typing import NamedTuple

from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.steady import has_inferences, steady_calls
from itttrace.trace import Trace, once

MIN_NS = 2_000_000
MIN_SHARE = 0.05  # of all the time in inferences: a pipeline's tokenizer may be as wasteful as it likes
MIN_CALLS = 4  # steady ones, for a habit to show


class Finding(NamedTuple):
    model: str | None
    at_stake_ns: float | None
    evidence: str
    advice: str
    layer: str | None = None


def matters(trace: Trace, at_stake_ns: float) -> bool:
    # A report of counters may hold the means of a single inference, so only its shares tell.
    return at_stake_ns >= max(MIN_NS * has_inferences(trace), MIN_SHARE * _inference_ns(trace))


@once
def _inference_ns(trace: Trace) -> int:
    return int(steady_calls(trace)["duration_ns"].sum() if has_inferences(trace) else timings(trace)["self_ns"].sum())
