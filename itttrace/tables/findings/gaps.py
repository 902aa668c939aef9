"""The time between a loop's calls in which the program is at work."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace import vocabulary
from itttrace.analysis import Analysis
from itttrace.analysis.samples.python import FunctionTime, divide
from itttrace.analysis.stalls.sleep import mostly_slept
from itttrace.tables.findings.finding import MIN_CALLS, matters
from itttrace.trace.intervals import Intervals, Window
from itttrace.trace.spans import Thread

MIN_BETWEEN_NS = 20_000_000
NAMED_SHARE = 0.1  # of the time between calls, for a function to be named
MOST_NAMED = 3

# What has a rule of its own, or is not the program's code.
EXCUSED = (*vocabulary.SETUP, *vocabulary.OWN_WORK, *vocabulary.STATE_ACCESS, "callback", "wait")


@dataclass(frozen=True)
class Gaps:
    """Of a process. The thread that makes the most calls stands for any others."""

    thread: Thread
    loop: Intervals  # from its first steady call to its last
    steady: pd.DataFrame  # the calls in the loop
    inside_ns: int
    between_ns: int
    functions: list[FunctionTime]  # the largest

    @property
    def is_one_blocking_thread(self) -> bool:
        _, tid = self.thread
        return bool(((self.steady["mode"] == "sync") & (self.steady["submit_tid"] == tid)).all())

    @property
    def function_shares(self) -> str:
        """To end a sentence with. Empty if no function stands out."""
        shares = [f"{each.label} {each.total_ns / self.between_ns:.0%}" for each in self.functions]
        return f": {', '.join(shares)}" if shares else ""


def working_gaps(
    analysis: Analysis, steady: pd.DataFrame, every: pd.DataFrame, least_ratio: float
) -> Gaps | None:
    """Between `steady` calls of one process, while none of `every` is in flight.

    None unless they last over `least_ratio` times as long as those calls.
    """
    untimed = every[~every["timed"] & ~every["failed"]]  # whose runs would pass for gaps
    if len(steady) < MIN_CALLS or len(untimed) > len(steady):
        return None
    caller = steady[steady["submit_tid"] == steady["submit_tid"].mode().iloc[0]]
    pid = int(caller["pid"].iloc[0])
    thread = pid, int(caller["submit_tid"].iloc[0])
    window = Window(caller["start_ns"].min(), caller["end_ns"].max())
    steady = steady[window.holds(steady["start_ns"])]
    inside_ns = Intervals.of_rows(steady).length()
    least_ns = max(least_ratio * inside_ns, MIN_BETWEEN_NS)

    gaps = _habitual_gaps(_accounted_for(analysis, pid, every), window)
    if gaps.length() <= least_ns:
        return None
    gaps = gaps.without(analysis.gil.idleness.idle(thread))
    between_ns = gaps.length()
    if between_ns <= least_ns or not matters(analysis, between_ns):
        return None
    loop = Intervals.covering([window.start_ns], [window.end_ns])
    if mostly_slept(analysis.gil.scheduler, analysis.calls, thread, loop, between_ns):
        return None
    functions = largest_functions(analysis, thread, gaps)
    return Gaps(thread, loop, steady, inside_ns, between_ns, functions)


def _accounted_for(analysis: Analysis, pid: int, calls: pd.DataFrame) -> Intervals:
    """When a call was in flight, or the process was otherwise excused or not recorded."""
    activities = analysis.attribution.activities
    own = activities[activities["pid"] == pid]
    in_flight = Intervals.covering(calls["submit_ns"], calls["end_ns"])
    excused = Intervals.of_rows(own[own["action"].isin(EXCUSED)])
    paused = Intervals.of_pairs(analysis.trace.paused)
    return in_flight.union(excused, paused, _changeovers(in_flight, own))


def _changeovers(in_flight: Intervals, activities: pd.DataFrame) -> Intervals:
    """The gaps in which a model was compiled: they lie between two loops, and in neither."""
    compiling = Intervals.of_rows(activities[activities["action"].isin(vocabulary.COMPILING)])
    start = in_flight.end[:-1]
    end = in_flight.start[1:]
    is_changeover = compiling.overlap(start, end) > 0
    return Intervals(start[is_changeover], end[is_changeover])


def _habitual_gaps(busy: Intervals, loop: Window) -> Intervals:
    """Without the longest: one pause, as for loading a data set, is not the loop's habit."""
    start = loop.clip(busy.end[:-1])
    end = loop.clip(busy.start[1:])
    is_kept = end > start
    if is_kept.any():
        is_kept[(end - start).argmax()] = False
    return Intervals(start[is_kept], end[is_kept])


def largest_functions(analysis: Analysis, thread: Thread, time: Intervals) -> list[FunctionTime]:
    largest = divide(analysis.stacks, thread, time)[:MOST_NAMED]
    least_ns = NAMED_SHARE * time.length()
    return [function for function in largest if function.total_ns >= least_ns]
