"""The functions that were sampled: by VTune, or else Python's."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.samples.python_profile import inclusive_times
from itttrace.analysis.samples.stacks import is_vtunes_own
from itttrace.tables import sampled
from itttrace.tables.sampled import Selection, matching, selected, totals, unlisted_notes
from itttrace.tables.table import Table
from itttrace.trace.python_stacks import PythonFrame
from itttrace.trace.samples import Frame
from itttrace.trace.spans import Ints

FUNCTION = ["function", "module", "file"]
# What makes one row of Python's, where that is not a function.
PYTHON_ROWS = {"module": ["module"], "line": [*FUNCTION, "line"]}


def functions(analysis: Analysis, by: str | None = None, name: str | None = None) -> Table:
    """The time of each function, apart by stage, layer, task or thread; or of each module or line.

    `name` selects among the stages, layers, tasks, threads or modules that `by` asks for, and
    otherwise among the functions.
    """
    if sampled.is_pythons(analysis.trace):
        return _pythons(analysis, by, name)
    return _vtunes(analysis, by, name)


def _vtunes(analysis: Analysis, by: str | None, name: str | None) -> Table:
    trace = analysis.trace
    selection = selected(analysis, by, name)
    samples = _with_functions(selection.samples, trace.profile.frames)
    keys = ["module"] if by == "module" else [*selection.keys, "function", "module"]
    frame = _named(totals(trace, samples, keys), selection, by, name)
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
    brief = [column for column in frame.columns if column not in hidden]
    if by != "module":
        frame["file"] = pd.Series(dtype=object)
        frame["line"] = pd.Series(dtype="Int64")
    frame["self_ns"] = pd.Series(dtype="Int64")
    frame["total_ns"] = pd.Series(dtype="Int64")
    return Table(frame, brief, notes)


def _with_functions(samples: pd.DataFrame, frames: list[Frame]) -> pd.DataFrame:
    innermost = pd.DataFrame(frames, columns=list(Frame._fields)).iloc[samples["frame"]]
    return samples.assign(
        function=innermost["function"].to_numpy(), module=innermost["module"].to_numpy()
    )


def _named(
    frame: pd.DataFrame, selection: Selection, by: str | None, name: str | None
) -> pd.DataFrame:
    if selection.keys:
        return frame
    column = "module" if by == "module" else "function"
    return frame[matching(frame[column], name)].reset_index(drop=True)


def _pythons(analysis: Analysis, by: str | None, name: str | None) -> Table:
    selection = selected(analysis, by, name)
    frames = analysis.python_profile.frames
    frame = _python_times(frames, selection, PYTHON_ROWS.get(by or "", FUNCTION))
    if by not in PYTHON_ROWS:
        lines = _python_times(frames, selection, PYTHON_ROWS["line"])
        frame = _with_busiest_lines(frame, lines, [*selection.keys, *FUNCTION])
    frame = _named(sampled.with_wall_shares(analysis, frame), selection, by, name)
    frame["overhead"] = False

    if by != "module":
        frame["file"] = frame["file"].mask(frame["file"] == "")
        frame["line"] = frame["line"].astype("Int64").mask(frame["line"] == 0)
    hidden = {"pid", "domain", "file", "cpu_ns", "overhead"}
    if by == "thread" and not frame["idle"].any():
        hidden.add("idle")
    brief = [column for column in frame.columns if column not in hidden]
    return Table(frame, brief, sampled.python_notes(analysis, by))


def _python_times(frames: list[PythonFrame], selection: Selection, row: list[str]) -> pd.DataFrame:
    """The owner's keys, the columns of `row`, self_ns and total_ns."""
    places = pd.DataFrame(frames, columns=list(PythonFrame._fields))[row]
    groups, places = _numbered(places)
    times = selection.samples.groupby([*selection.keys, "frame"], dropna=False, observed=True)
    own = times["self_ns"].sum().reset_index()
    own["owner"], owners = _numbered(own[selection.keys])
    own["group"] = groups[own["frame"]]

    self_times = own.groupby(["owner", "group"], as_index=False)[["self_ns"]].sum()
    found = inclusive_times(frames, groups, own).merge(self_times, how="left")
    found["self_ns"] = found["self_ns"].fillna(0).astype(np.int64)
    found = found.join(owners, on="owner").join(places, on="group")
    return found[[*selection.keys, *row, "self_ns", "total_ns"]]


def _numbered(rows: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
    """A number for each row that equal rows share, and the row of each number."""
    if rows.columns.empty:
        return np.zeros(len(rows), np.int64), pd.DataFrame(index=[0])
    groups = rows.groupby(list(rows.columns), dropna=False, observed=True)
    numbers = np.asarray(groups.ngroup(), np.int64)
    _, firsts = np.unique(numbers, return_index=True)
    return numbers, rows.iloc[firsts].reset_index(drop=True)


def _with_busiest_lines(frame: pd.DataFrame, lines: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    lines = lines.sort_values(["self_ns", "total_ns"], ascending=False, kind="stable")
    busiest = lines.drop_duplicates(keys)[[*keys, "line"]]
    return busiest.merge(frame, on=keys)
