"""Whether a loop sleeps between its calls, as one does that keeps a pace or waits for a camera."""

from __future__ import annotations

import pandas as pd

from itttrace.analysis.calls import measures
from itttrace.analysis.stalls.scheduler import Scheduler, State
from itttrace.trace.intervals import Intervals
from itttrace.trace.spans import Thread

LEAST_AWAKE = 0.5  # of the time between calls


def mostly_slept(
    scheduler: Scheduler, calls: pd.DataFrame, thread: Thread, loop: Intervals, between_ns: int
) -> bool:
    """For `between_ns` of the loop's time, the thread was not in a call. False if unknown."""
    if thread not in scheduler.sampled:
        return False
    on_cpu = calls[~measures.is_offloaded(calls)]
    return _awake_ns(scheduler, on_cpu, thread, loop) < LEAST_AWAKE * between_ns


def surely_worked(
    scheduler: Scheduler, calls: pd.DataFrame, thread: Thread, loop: Intervals, between_ns: int
) -> bool:
    """Even if it spun while it waited for a device, which some drivers do and others do not."""
    return _awake_ns(scheduler, calls, thread, loop) >= LEAST_AWAKE * between_ns


def _awake_ns(scheduler: Scheduler, calls: pd.DataFrame, thread: Thread, loop: Intervals) -> int:
    """Outside the runs of these calls, if it was awake throughout them."""
    running_ns = scheduler.sampled_ns(State.RUNNING, thread, loop.start, loop.end).sum()
    # On a busy machine a thread runs little, though it would.
    waiting_ns = scheduler.sampled_ns(State.WAITING, thread, loop.start, loop.end).sum()

    _, tid = thread
    own = calls[calls["run_tid"].isin([tid])]
    start = own["start_ns"].to_numpy()
    inferring_ns = own["run_ns"][loop.overlap(start, start + 1) > 0].sum()
    return int(running_ns + waiting_ns - inferring_ns)
