"""The samples in a VTune result, taken by a timer or by hardware counters, and their call stacks."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from itttrace.sources.vtune import hardware
from itttrace.sources.vtune.database import TICKS, Database, lookup
from itttrace.sources.vtune.tasks import owners
from itttrace.trace import Trace
from itttrace.trace.samples import Profile
from itttrace.trace.spans import Ints, Mask

NOWHERE = "[Outside any known module]"
LOOP = re.compile(r"\[Loop[ @].*? in (.*)\]|\[Loop[ @].*|\[Outside any loop\]")


def read(trace: Trace, database: Database) -> None:
    samples = _software(database)
    if samples.empty:
        samples = hardware.read(trace, database)
    recorded = len(samples)
    samples = samples[~_paused(database, samples["start"].to_numpy(), samples["end"].to_numpy())]
    if samples.empty:
        trace.profile.missing = trace.profile.missing or (
            "collection was paused at every sample: resume it around the code of interest"
            if recorded
            else "VTune took no samples: collect `hotspots` on a run of at least a few sampling intervals"
        )
        return
    trace.profile.samples = samples.drop(columns=["start", "end", "callsite"]).assign(
        frame=_frames(trace.profile, database, samples["callsite"].to_numpy()),
        time_ns=database.time(samples["end"].to_numpy()),  # a sample stands for the interval that it closes
    )


def _software(database: Database) -> pd.DataFrame:
    start, end, ticks, callsite, band = database.columns(
        "cpu_data",
        5,
        """SELECT d.start_tsc, d.end_tsc, d.duration, IFNULL(s.callsite, -1), IFNULL(d.__bucket_idx, -1)
           FROM cpu_data d JOIN dd_sample s ON s.rowid = d.attr WHERE d.duration > 0""",
    )
    pid, tid = owners(database, band, "dd_band")
    cpu = (ticks + TICKS // 2) // TICKS
    return pd.DataFrame({"start": start, "end": end, "callsite": callsite, "pid": pid, "tid": tid, "cpu_ns": cpu})


def _paused(database: Database, start: Ints, end: Ints) -> Mask:
    """Which samples lie wholly in one of the paused ranges, as VTune's reports leave those out."""
    query = "SELECT start_tsc, end_tsc FROM dd_paused_range ORDER BY start_tsc"
    first, last = database.columns("dd_paused_range", 2, query)
    reach = np.maximum.accumulate(np.append(-1, last))  # the latest end of the ranges begun so far
    return np.asarray(end <= reach[np.searchsorted(first, start, "right")])


def _frames(profile: Profile, database: Database, leaves: Ints) -> Ints:
    """Add the stacks above these call sites to the profile, and give the innermost frame of each."""
    dynamic = database.column("dd_module_segment", "jit_file", "g")
    rows = database.rows(
        "dd_callsite",
        f"""SELECT c.rowid, c.bottom_user_cs, c.parent, f.name,
                   COALESCE(m.bin_name, CASE WHEN {dynamic} IS NOT NULL THEN '[Dynamic code]' END, '')
            FROM dd_callsite c
            LEFT JOIN dd_code_location l ON l.rowid = c.code_loc
            LEFT JOIN dd_function_range r ON r.rowid = l.func_range
            LEFT JOIN dd_function_instance i ON i.rowid = r.func_inst
            LEFT JOIN dd_function f ON f.rowid = i.function
            LEFT JOIN dd_module_segment g ON g.rowid = l.mod_seg
            LEFT JOIN dd_module_file m ON m.rowid = g.mod_file""",
    )
    # VTune charges a system function's time to the call that user code made, and says which in bottom_user_cs.
    charged = {site: bottom for site, bottom, *_ in rows}
    unvisited = {site: (parent, function, module) for site, _, parent, function, module in rows}
    frames: dict[int, int] = {}
    innermost = {}
    for leaf in np.unique(leaves).tolist():
        site = charged[leaf] if charged.get(leaf) in charged else leaf
        path = []
        while site in unvisited:  # each is visited once, which also ends a damaged, circular chain
            parent, function, module = unvisited.pop(site)
            path.append((site, function, module))
            site = parent
        frame = frames.get(site, -1)
        for site, function, module in reversed(path):
            name = str(function or (f"[{module}]" if module else NOWHERE))
            loop = LOOP.fullmatch(name)
            if not loop or frame < 0:  # a loop counts as its function, which is its parent where it has one
                frame = profile.add((loop and loop[1]) or name, str(module), frame)
            frames[site] = frame
        innermost[leaf] = frame if frame >= 0 else profile.add(NOWHERE)
    return lookup(innermost, leaves)
