"""VTune's reports (hotspots, top-down, callstacks, by task, summary), however they were saved.

`scan` finds each table as a Grid, by the headings in `columns`. Each subject, such as `functions`
or `tasks`, is a module whose `read` takes what it needs from those.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from itttrace import vtune_tool
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.vtune_report import console, devices, functions, scan, summary, tasks
from itttrace.sources.vtune_report.grid import Grid
from itttrace.trace import Run, Trace

SIGNS = re.compile(
    r"\b(?:vtune|amplxe): [A-Z]|(?i:hierarchy[ _]level|collection and platform info)"
)
HOW_TO_REPORT = "Save the output of `vtune -report hotspots`, or give the result directory"


class _Report(NamedTuple):
    """All that VTune printed of one run."""

    number: int  # in the file, from 1
    lines: list[str]
    grids: list[Grid]

    @property
    def has_rows(self) -> bool:
        return any(grid.has_rows for grid in self.grids)


def recognises(path: Path) -> bool:
    head = text.head(path)
    return bool(SIGNS.search(head)) or scan.has_grid(console.report_lines(head))


def read(path: Path) -> Trace:
    content = text.read_text(path)
    trace = Trace(Run(path, "VTune report"))
    reports = _reports(content)
    report = max(reports, key=lambda report: (report.has_rows, report.number))
    if len(reports) > 1:
        trace.notices.append(
            f"The file holds {len(reports)} runs, and this is number {report.number}."
        )

    summary.describe(trace.run, report.lines)
    if not report.grids and trace.run.duration_ns is None and not trace.run.machine:
        reason = vtune_tool.failure(content) or HOW_TO_REPORT
        raise Error(
            f"{path} is VTune's output, but holds no report with CPU or task times. {reason}"
        )
    of_host = [grid for grid in report.grids if not grid.is_of_device]
    functions.read(trace, of_host)
    tasks.read(trace, of_host)
    devices.read(trace, [grid for grid in report.grids if grid.is_of_device], report.lines)
    if trace.profile.samples is None and not trace.profile.has_task_totals:
        trace.notices.append(f"No sampled functions: {trace.profile.missing}.")
    return trace


def _reports(content: str) -> list[_Report]:
    runs = summary.runs(console.report_lines(content))
    return [_Report(number, lines, scan.grids(lines)) for number, lines in enumerate(runs, 1)]
