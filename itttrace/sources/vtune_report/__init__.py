"""VTune's reports: hotspots, top-down, callstacks, by task and summary, as files, console captures or GUI exports."""

from __future__ import annotations

import re
from pathlib import Path

from itttrace import vtune_tool
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.vtune_report import profiles, summary
from itttrace.sources.vtune_report.grids import Grid, clean, grids
from itttrace.trace import Run, Trace
from itttrace.units import duration, plural

SIGNS = re.compile(r"\b(?:vtune|amplxe): [A-Z]|(?i:hierarchy[ _]level|collection and platform info)")


def recognises(path: Path) -> bool:
    head = text.head(path)
    return bool(SIGNS.search(head)) or any(grids(clean(head)))


def read(path: Path) -> Trace:
    content = text.read_text(path)
    trace = Trace(Run(path, "VTune report"))
    runs = [(lines, list(grids(lines))) for lines in summary.runs(clean(content))]
    chosen = max(range(len(runs)), key=lambda run: (any(any(grid.rows) for grid in runs[run][1]), run))
    lines, tables = runs[chosen]
    if len(runs) > 1:
        trace.notices.append(f"The file holds {len(runs)} runs, and this is number {chosen + 1}.")
    summary.describe(trace.run, lines)
    if not tables and trace.run.duration_ns is None and not trace.run.machine:
        reason = (
            vtune_tool.failure(content) or "Save the output of `vtune -report hotspots`, or give the result directory"
        )
        raise Error(f"{path} is VTune's output, but holds no report with CPU or task times. {reason}")
    if tables:
        _read_functions(trace, tables)
    else:
        trace.profile.missing = "this summary lists none; give the result directory, or `vtune -report hotspots`"
    for grid in tables:
        if grid.find(*profiles.TASK) is not None and any(grid.rows):
            _read_tasks(trace, grid)
    if trace.profile.samples is None and trace.profile.task_totals is None:
        trace.notices.append(f"No sampled functions: {trace.profile.missing}.")
    return trace


def _read_functions(trace: Trace, tables: list[Grid]) -> None:
    grid = max(reversed(tables), key=profiles.richness)
    if grid.damaged and not any(grid.rows):
        raise Error(
            f"{trace.run.path} is a VTune report whose rows do not fit its header, as when decimal commas meet "
            "a comma delimiter: export it again with `-csv-delimiter semicolon`"
        )
    trace.profile = profiles.profile(grid)
    if (alike := sum(other.headings == grid.headings and any(other.rows) for other in tables)) > 1:
        trace.notices.append(f"The file holds {alike} reports of one kind, and this is the last.")
    if grid.damaged:
        trace.notices.append(f"Left out: {plural(grid.damaged, 'line')} cut off, or not fitting the report's columns.")
    if trace.profile.samples is None and (total := sum(filter(None, grid.figures("cpu_ns")))):
        trace.notices.append(f"The report gives {duration(total)} of CPU time by {profiles.grouping(grid)}.")


def _read_tasks(trace: Trace, grid: Grid) -> None:
    trace.profile.task_totals, sampled = profiles.task_totals(grid)
    if sampled:
        trace.notices.append("The report has no Task Time: a task's time here is the CPU time sampled in it.")
    for task, time in zip(grid.texts(*profiles.TASK), grid.figures("total_ns"), strict=True):
        if task.strip() == profiles.OTHERS and time:
            trace.profile.unlisted_tasks_ns = time
            trace.notices.append(
                f"{duration(time)} is in tasks that the summary leaves out; the result directory has all."
            )
