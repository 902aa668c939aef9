"""The functions that VTune sampled."""

from __future__ import annotations

import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.samples.stacks import is_vtunes_own
from itttrace.tables.sampled import matching, selected, totals, unlisted_notes
from itttrace.tables.table import Table
from itttrace.trace.samples import Frame


def functions(analysis: Analysis, by: str | None = None, name: str | None = None) -> Table:
    """The self time of each function, apart by stage, layer, task or thread; or of each module.

    `name` selects among what `by` names, and otherwise among the functions.
    """
    trace = analysis.trace
    selection = selected(analysis, by, name)
    samples = _with_functions(selection.samples, trace.profile.frames)
    keys = ["module"] if by == "module" else [*selection.keys, "function", "module"]
    frame = totals(trace, samples, keys)
    if not selection.keys:
        frame = frame[matching(frame[by or "function"], name)].reset_index(drop=True)
    frame["overhead"] = frame["module"].map(is_vtunes_own).astype(bool)
    frame["module"] = frame["module"].mask(frame["module"] == "")

    notes = unlisted_notes(trace)
    hidden = {"pid", "domain", "instructions"}
    if "cpu_ns" in samples:
        hidden.add("clockticks")
    if overhead_ns := frame.loc[frame["overhead"], "cpu_ns"].sum():
        notes.append(f"{units.duration(overhead_ns)} is VTune's own overhead.")
    else:
        hidden.add("overhead")
    return Table(frame, [column for column in frame.columns if column not in hidden], notes)


def _with_functions(samples: pd.DataFrame, frames: list[Frame]) -> pd.DataFrame:
    innermost = pd.DataFrame(frames, columns=list(Frame._fields)).iloc[samples["frame"]]
    return samples.assign(
        function=innermost["function"].to_numpy(), module=innermost["module"].to_numpy()
    )
