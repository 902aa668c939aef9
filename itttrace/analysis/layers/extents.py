"""From when to when a device worked on each call."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.analysis.layers.events import LayerEvents
from itttrace.trace.devices import Starts
from itttrace.trace.intervals import NEVER


def device_extents(events: LayerEvents) -> pd.DataFrame:
    """first_ns and last_ns, under the numbers of those calls whose layers have true starts."""
    first_ns = np.full(len(events.call_ns), NEVER)
    last_ns = np.full(len(events.call_ns), -NEVER)
    for runs, starts in events.device_runs():
        if starts is not Starts.END_TO_END:
            np.minimum.at(first_ns, runs.call, runs.start)
            np.maximum.at(last_ns, runs.call, runs.start + runs.duration)
    calls = np.flatnonzero(first_ns != NEVER)
    return pd.DataFrame({"first_ns": first_ns[calls], "last_ns": last_ns[calls]}, calls)
