"""When collection was paused. Each process has ranges of its own, so they overlap."""

from __future__ import annotations

import numpy as np

from itttrace.sources.vtune.database import Database
from itttrace.trace.spans import Ints, Mask


def merged(database: Database) -> list[tuple[int, int]]:
    """The start and end of each pause, in the trace's time."""
    ranges = database.time(_ranges(database)).clip(0, database.duration_ns)
    pauses: list[tuple[int, int]] = []
    for start, end in ranges.T.tolist():
        if pauses:
            earlier_start, earlier_end = pauses[-1]
            if start <= earlier_end:
                pauses[-1] = (earlier_start, max(end, earlier_end))
                continue
        if end > start:
            pauses.append((start, end))
    return pauses


def cover(database: Database, start_ticks: Ints, end_ticks: Ints) -> Mask:
    """Which of these intervals lie wholly in one of the paused ranges."""
    starts, ends = _ranges(database)
    begun = np.searchsorted(starts, start_ticks, "right")
    latest_end = np.maximum.accumulate(np.append(-1, ends))  # by the number of ranges begun
    return np.asarray(end_ticks <= latest_end[begun])


def _ranges(database: Database) -> Ints:
    return database.columns("dd_paused_range", ["start_tsc", "end_tsc"], "ORDER BY start_tsc")
