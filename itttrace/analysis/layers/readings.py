"""Ties each reading of one call's counters to that call, and gives its layers a place in time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from itttrace.analysis.calls import measures
from itttrace.analysis.calls.attribution import Attribution
from itttrace.trace import Trace
from itttrace.trace.devices import Starts
from itttrace.trace.offloads import Reading
from itttrace.trace.spans import Ints


class PlacedReading(NamedTuple):
    reading: Reading
    call: int  # a row of the calls
    start: Ints  # of each layer
    starts: Starts


def placed_readings(trace: Trace, attribution: Attribution) -> Iterator[PlacedReading]:
    """Thread after thread, in order. The last layer ends with the call, which waited for it."""
    if not trace.offloads.readings:
        return
    calls = attribution.calls
    starts = calls["run_start_ns"].fillna(calls["start_ns"]).to_numpy(np.int64)
    ends = starts + calls["run_ns"].fillna(calls["duration_ns"]).to_numpy(np.int64)
    for reading, call in _with_their_calls(trace, attribution):
        room_ns = ends[call] - starts[call]
        offset = reading.offset
        how = Starts.ALIGNED
        # Starts that do not fit into their call are not what they were taken for.
        if offset is None or (offset + reading.duration).max() > room_ns:
            offset = np.cumsum(reading.duration) - reading.duration
            how = Starts.END_TO_END
        spare_ns = max(room_ns - (offset + reading.duration).max(), 0)
        yield PlacedReading(reading, call, starts[call] + spare_ns + offset, how)


def _with_their_calls(trace: Trace, attribution: Attribution) -> Iterator[tuple[Reading, int]]:
    calls = attribution.calls
    keys = np.array([model.key for model in attribution.models.values()])[calls["model"].cat.codes]
    is_open = measures.is_completed(calls).to_numpy().copy()  # to a reading
    batch = calls["batch"].to_numpy()
    rows_by_thread = calls.groupby(["pid", "submit_tid"]).indices
    readings = sorted(trace.offloads.readings, key=lambda each: (each.thread, each.time_ns))
    for thread, own in groupby(readings, lambda each: each.thread):
        rows = np.asarray(rows_by_thread.get(thread, ()), np.int64)
        submitted_ns = calls["submit_ns"].to_numpy()[rows]
        for reading in own:
            begun = int(np.searchsorted(submitted_ns, reading.time_ns, "right"))
            if not begun or any(start <= reading.time_ns <= end for start, end in trace.paused):
                continue
            call = int(batch[rows[begun - 1]])
            if keys[call] == reading.model and is_open[call]:
                is_open[call] = False
                yield reading, call
