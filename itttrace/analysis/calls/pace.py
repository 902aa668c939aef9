"""How fast the program's loop turns: the one definition of the program's own rate."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace.analysis.calls import measures
from itttrace.analysis.calls.loop import Basis, Loop
from itttrace.trace import Trace
from itttrace.trace.intervals import Intervals


@dataclass(frozen=True)
class Pace:
    """Of the steady turns."""

    turns: int
    mean_ns: float
    per_second: float  # of all threads together, by the wall clock
    latency: measures.Latency | None  # None for a queue, whose submissions come in bursts


def pace(loop: Loop, trace: Trace, calls: pd.DataFrame) -> Pace | None:
    turns = loop.steady_turns
    elapsed_ns = elapsed(loop, trace).length()
    if not elapsed_ns:
        return None
    per_second = len(turns) * 1e9 / elapsed_ns
    mean_ns = float(turns["duration_ns"].mean())
    is_queued = (loop.steady_calls(calls)["mode"] == "async").any()
    if loop.basis is not Basis.CALLS or not is_queued:
        start = turns["start_ns"].to_numpy()
        end = turns["end_ns"].to_numpy()
        return Pace(len(turns), mean_ns, per_second, measures.latency_of_times(start, end))

    # While a queue fills, the program submits faster than anything gets done.
    excess = max(_ns_between_results(turns, trace) * per_second / 1e9, 1)
    return Pace(len(turns), mean_ns * excess, per_second / excess, None)


def elapsed(loop: Loop, trace: Trace) -> Intervals:
    """The wall time of the steady turns, and of what lies between them."""
    turns = loop.steady_turns
    if loop.basis is Basis.CALLS or turns.empty:
        return Intervals.of_rows(turns)
    return _recorded(trace, turns["start_ns"].min(), turns["end_ns"].max())


def _ns_between_results(turns: pd.DataFrame, trace: Trace) -> float:
    span = _recorded(trace, turns["done_ns"].min(), turns["done_ns"].max())
    return span.length() / max(len(turns) - 1, 1)


def _recorded(trace: Trace, start_ns: int, end_ns: int) -> Intervals:
    return Intervals.covering([start_ns], [end_ns]).without(Intervals.of_pairs(trace.paused))
