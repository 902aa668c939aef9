"""The samples in a VTune result, taken by a timer or by hardware counters."""

from __future__ import annotations

import pandas as pd

from itttrace.sources.vtune import hardware, pauses, stacks, threads
from itttrace.sources.vtune.database import Database, nanoseconds
from itttrace.trace import Trace

NONE_TAKEN = (
    "VTune took no samples: collect `hotspots` on a run of at least a few sampling intervals"
)
ALL_PAUSED = "collection was paused at every sample: resume it around the code of interest"


def read(trace: Trace, database: Database) -> None:
    profile = trace.profile
    samples = _by_timer(database)
    if samples.empty:
        samples = hardware.read(trace, database)
    if samples.empty:
        profile.missing = profile.missing or NONE_TAKEN
        return

    # VTune's own reports leave these out too.
    paused = pauses.cover(database, samples["start"].to_numpy(), samples["end"].to_numpy())
    samples = samples[~paused]
    if samples.empty:
        profile.missing = ALL_PAUSED
        return

    frames = stacks.add(profile, database, samples["callsite"].to_numpy())
    times = database.time(samples["end"].to_numpy())  # a sample closes the interval it stands for
    samples = samples.drop(columns=["start", "end", "callsite"])
    profile.samples = samples.assign(frame=frames, time_ns=times)


def _by_timer(database: Database) -> pd.DataFrame:
    start, end, ticks, callsite, band = database.columns(
        "cpu_data",
        [
            "d.start_tsc",
            "d.end_tsc",
            "d.duration",
            "IFNULL(s.callsite, -1)",
            "IFNULL(d.__bucket_idx, -1)",
        ],
        "JOIN dd_sample s ON s.rowid = d.attr WHERE d.duration > 0",
    )
    owners = threads.of_bands(database, band)
    return pd.DataFrame(
        {
            "start": start,
            "end": end,
            "callsite": callsite,
            "pid": owners.pid,
            "tid": owners.tid,
            "cpu_ns": nanoseconds(ticks),
        }
    )
