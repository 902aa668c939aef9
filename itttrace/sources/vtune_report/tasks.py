"""What the tables of one run say of its ITT tasks: their totals, but no timeline."""

from __future__ import annotations

from itttrace.sources.vtune_report import columns
from itttrace.sources.vtune_report.columns import OTHERS, TASK
from itttrace.sources.vtune_report.grid import Grid, outermost
from itttrace.trace import Trace
from itttrace.units import duration

MEASURES = (columns.CPU_TIME, columns.TASK_TIME, columns.TASK_SELF_TIME, columns.TASK_COUNT)
NOT_TASKS = ("", OTHERS, "[Outside any task]")
ONLY_SAMPLED = "The report has no Task Time: a task's time here is the CPU time sampled in it."


def read(trace: Trace, grids: list[Grid]) -> None:
    for grid in grids:
        if grid.has(TASK) and grid.has_rows:
            _read_totals(trace, grid)
            _read_unlisted(trace, grid)


def _read_totals(trace: Trace, grid: Grid) -> None:
    table = outermost(grid.table(MEASURES), TASK)
    table = table[~table["task"].isin(NOT_TASKS)].rename(columns={"task": "name"})
    if table["total_ns"].isna().all():
        table["total_ns"] = table["self_ns"]
    if table["total_ns"].isna().all():
        table["total_ns"] = table["cpu_ns"]
        table["self_ns"] = table["cpu_ns"]
        trace.notices.append(ONLY_SAMPLED)
    tasks = table.groupby(["domain", "name"], sort=False)
    totals = tasks[["count", "total_ns", "self_ns"]].sum(min_count=1)
    trace.profile.task_totals = totals.dropna(subset="total_ns").reset_index()


def _read_unlisted(trace: Trace, grid: Grid) -> None:
    for task, total_ns in zip(grid.texts(TASK), grid.figures(columns.TASK_TIME), strict=True):
        if task.strip() == OTHERS and total_ns:
            trace.profile.unlisted_tasks_ns = total_ns
            trace.notices.append(
                f"{duration(total_ns)} is in tasks that the summary leaves out; "
                "the result directory has all."
            )
