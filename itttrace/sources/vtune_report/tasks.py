"""What the tables of one run say of its ITT tasks: their totals, but no timeline."""

from __future__ import annotations

import pandas as pd

from itttrace.sources.vtune_report import columns
from itttrace.sources.vtune_report.columns import TASK
from itttrace.sources.vtune_report.grid import Grid, outermost
from itttrace.trace import Trace
from itttrace.trace.samples import OTHERS, OUTSIDE_TASKS
from itttrace.units import duration

MEASURES = (columns.CPU_TIME, columns.TASK_TIME, columns.TASK_SELF_TIME, columns.TASK_COUNT)
ONLY_SAMPLED = "The report has no Task Time: a task's time here is the CPU time sampled in it."
# Of the sampled time. Small tasks have equal times by chance, as they come in whole samples.
LARGE_SHARE = 0.1


def read(trace: Trace, grids: list[Grid]) -> None:
    of_tasks = [grid for grid in grids if grid.has(TASK) and grid.has_rows]
    if not of_tasks:
        return
    grid = of_tasks[-1]
    table = outermost(grid.table(MEASURES), TASK).rename(columns={"task": "name"})
    totals = _totals(table)
    profile = trace.profile
    profile.lost_tasks = bool(grid.damaged)
    profile.tasks_may_nest = _may_nest(grid, totals)
    profile.outside_tasks_ns = int(table.loc[table["name"] == OUTSIDE_TASKS, "cpu_ns"].sum())

    if totals["total_ns"].isna().all():
        totals["total_ns"] = totals["self_ns"]
    if totals["total_ns"].isna().all():
        totals["total_ns"] = totals["cpu_ns"]
        if not profile.tasks_may_nest:
            totals["self_ns"] = totals["cpu_ns"]
        trace.notices.append(ONLY_SAMPLED)
    profile.task_totals = totals.dropna(subset="total_ns").reset_index()

    profile.unlisted_tasks_ns = int(table.loc[table["name"] == OTHERS, "total_ns"].sum())
    if profile.unlisted_tasks_ns:
        trace.notices.append(
            f"{duration(profile.unlisted_tasks_ns)} is in tasks that the summary leaves out; "
            "the result directory has all."
        )


def _totals(table: pd.DataFrame) -> pd.DataFrame:
    is_sum = (table["name"].str.lower() == "total") & (table["domain"] == "")  # a spreadsheet's
    tasks = table[~table["name"].isin(["", OTHERS, OUTSIDE_TASKS]) & ~is_sum]
    by_task = tasks.groupby(["domain", "name"], sort=False)
    return by_task[["count", "total_ns", "self_ns", "cpu_ns"]].sum(min_count=1)


def _may_nest(grid: Grid, totals: pd.DataFrame) -> bool:
    """Whether a task's times may hold those of others. No report says which lies in which."""
    if len(totals) < 2 or "cpu time:self" in grid.headings:
        return False
    if grid.has(columns.TASK_TIME) or grid.has(columns.TASK_SELF_TIME):
        return True
    # Samples alone are taken as a division of the run, unless two tasks seem to have the same.
    cpu_ns = totals["cpu_ns"].dropna()
    return bool(cpu_ns[cpu_ns > LARGE_SHARE * cpu_ns.sum()].duplicated().any())
