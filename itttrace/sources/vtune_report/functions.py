"""What the tables of one run say of its functions: hotspots, top-down or call stacks."""

from __future__ import annotations

import re
from typing import NamedTuple

import pandas as pd

from itttrace.errors import Error
from itttrace.sources.vtune_report import call_stacks, columns
from itttrace.sources.vtune_report.columns import FUNCTION, STACK
from itttrace.sources.vtune_report.grid import Grid, outermost
from itttrace.trace import Trace
from itttrace.trace.samples import OTHERS, Profile
from itttrace.units import duration, plural

MEASURES = (columns.CPU_TIME, columns.CLOCKTICKS, columns.INSTRUCTIONS)

WHILE_IDLE = re.compile(r"when (?:the )?([GN]PU) was idle", re.IGNORECASE)

NO_TABLE = "this summary lists none; give the result directory, or `vtune -report hotspots`"
NO_ROWS = "the report has a header and no rows, as when VTune took no samples"
NO_MEASURE = "the report has no column CPU Time or CPU Time:Self in seconds; export it with one"


class _Richness(NamedTuple):
    """Orders tables by how much they say of functions."""

    has_functions: bool
    is_of_whole_run: bool
    has_stacks: bool
    is_complete: bool  # a summary lists only the first few


class _Caller(NamedTuple):
    depth: int
    frame: int


def read(trace: Trace, grids: list[Grid]) -> None:
    if not grids:
        trace.profile.missing = NO_TABLE
        return
    grid = max(reversed(grids), key=_richness)  # of equals, the last
    if grid.damaged and not grid.has_rows:
        raise Error(
            f"{trace.run.path} is a VTune report whose rows do not fit its header, as when decimal "
            "commas meet a comma delimiter: export it again with `-csv-delimiter semicolon`"
        )
    trace.profile = _profile(grid)

    idle = WHILE_IDLE.search(grid.caption)
    if idle and trace.profile.samples is not None:
        trace.profile.sampled_while = f"the {idle[1].upper()} was idle"
        trace.notices.append(
            f"The functions were sampled only while {trace.profile.sampled_while}: "
            "their times and shares are not of the whole run."
        )

    alike = sum(_is_alike(other, grid) for other in grids)
    if alike > 1:
        trace.notices.append(f"The file holds {alike} reports of one kind, and this is the last.")
    if grid.damaged:
        lines = plural(grid.damaged, "line")
        trace.notices.append(f"Left out: {lines} cut off, or not fitting the report's columns.")
    # Tasks may nest, and `hotspots` knows whether they have a sum.
    if trace.profile.samples is None and not grid.has(columns.TASK):
        _note_total(trace, grid)


def _richness(grid: Grid) -> _Richness:
    return _Richness(
        has_functions=_is_by_function(grid) and grid.has_rows,
        is_of_whole_run=not WHILE_IDLE.search(grid.caption),
        has_stacks=grid.has(STACK),
        is_complete=not grid.has(columns.SUMMARY_SHARE),
    )


def _is_alike(one: Grid, other: Grid) -> bool:
    return one.has_rows and one.headings == other.headings and _richness(one) == _richness(other)


def _is_by_function(grid: Grid) -> bool:
    return grid.has(FUNCTION) or grid.has(STACK)


def _note_total(trace: Trace, grid: Grid) -> None:
    if total_ns := sum(filter(None, grid.figures(columns.CPU_TIME))):
        total = duration(total_ns)
        trace.notices.append(f"The report gives {total} of CPU time by {grid.grouping}.")


def _profile(grid: Grid) -> Profile:
    if not grid.has_rows:
        return Profile(missing=NO_ROWS)
    if not _is_by_function(grid):
        remedy = "make it with `-group-by function`"
        return Profile(missing=f"the report is by {grid.grouping}; {remedy}")
    table = grid.table(MEASURES)
    measures = [column.name for column in MEASURES if table[column.name].notna().any()]
    if not measures:
        return Profile(missing=NO_MEASURE)
    table[measures] = table[measures].fillna(0)

    profile = Profile(flat=not grid.has(STACK))
    if profile.flat:
        samples = _hotspots(profile, table)
    elif grid.has(FUNCTION):
        samples = call_stacks.samples(profile, table, measures)
    else:
        samples = _top_down(profile, table, measures)
    groups = [name for name in ("task", "thread") if (samples[name] != "").any()]
    integers = dict.fromkeys(["frame", *measures], "int64")
    profile.samples = samples[["frame", *groups, *measures]].astype(integers)
    return profile


def _hotspots(profile: Profile, table: pd.DataFrame) -> pd.DataFrame:
    table = outermost(table, FUNCTION)
    profile.unlisted_ns = int(table.loc[table["function"] == OTHERS, "cpu_ns"].sum())
    table = table[~table["function"].isin(["", OTHERS])]
    frames = list(map(profile.add, table["function"], table["module"]))
    return table.assign(frame=frames)


def _top_down(profile: Profile, table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """Each row is a frame, one space deeper than its caller, with its self time."""
    table = table[table["stack"] != ""]
    callers = [_Caller(depth=-1, frame=-1)]  # stands above the roots
    frames = []
    rows = zip(table["stack"], table["module"], table["stack_depth"], strict=True)
    for function, module, depth in rows:
        while callers[-1].depth >= depth:
            callers.pop()
        frame = profile.add(function, module, callers[-1].frame)
        frames.append(frame)
        callers.append(_Caller(depth, frame))
    sampled = table[measures].any(axis=1)
    return table.assign(frame=frames)[sampled]
