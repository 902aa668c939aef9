"""What each kind of VTune table says of functions, call stacks and tasks."""

from __future__ import annotations

import pandas as pd

from itttrace.sources.vtune_report.grids import HEADINGS, Grid
from itttrace.trace.samples import Profile

FUNCTION = ("function", "source function")
STACK = ("function stack", "source function stack")
TASK = ("task type", "task", "task name", "host task")
MEASURES = ("cpu_ns", "clockticks", "instructions")
OTHERS = "[Others]"


def richness(grid: Grid) -> tuple[bool, bool, bool]:
    """Orders the tables of one run by how much they say of its functions."""
    names = grid.find(*FUNCTION, *STACK) is not None and any(grid.rows)
    return names, grid.find(*STACK) is not None, grid.find("% of cpu time(%)") is None


def profile(grid: Grid) -> Profile:
    if not any(grid.rows):
        return Profile(missing="the report has a header and no rows, as when VTune took no samples")
    if grid.find(*FUNCTION, *STACK) is None:
        return Profile(missing=f"the report is by {grouping(grid)}; make it with `-group-by function`")
    table = _table(grid, MEASURES)
    measures = [name for name in MEASURES if table[name].notna().any()]
    if not measures:
        return Profile(missing="the report has no column CPU Time or CPU Time:Self in seconds; export it with one")
    table[measures] = table[measures].fillna(0)
    result = Profile(flat=grid.find(*STACK) is None)
    if result.flat:
        samples = _hotspots(result, table)
    elif grid.find(*FUNCTION) is None:
        samples = _top_down(result, table, measures)
    else:
        samples = _call_stacks(result, table, measures)
    groups = [group for group in ("task", "thread") if (samples[group] != "").any()]
    result.samples = samples[["frame", *groups, *measures]].astype(dict.fromkeys(["frame", *measures], "int64"))
    return result


def grouping(grid: Grid) -> str:
    first_figure = min((column for names in HEADINGS.values() if (column := grid.find(*names)) is not None), default=1)
    return ", ".join(grid.titles[: first_figure or 1])


def task_totals(grid: Grid) -> tuple[pd.DataFrame, bool]:
    """The totals of each task, and whether they are sampled CPU time, for want of the tasks' own."""
    table = _outermost(_table(grid, ("cpu_ns", "total_ns", "self_ns", "count")), "task_depth")
    table = table[~table["task"].isin(["", OTHERS, "[Outside any task]"])].rename(columns={"task": "name"})
    if table["total_ns"].isna().all():
        table["total_ns"] = table["self_ns"]
    if sampled := bool(table["total_ns"].isna().all()):
        table["total_ns"] = table["self_ns"] = table["cpu_ns"]
    totals = table.groupby(["domain", "name"], sort=False)[["count", "total_ns", "self_ns"]].sum(min_count=1)
    return totals.dropna(subset="total_ns").reset_index(), sampled


def _table(grid: Grid, figures: tuple[str, ...]) -> pd.DataFrame:
    headings = {
        "function": FUNCTION,
        "stack": STACK,
        "task": TASK,
        "domain": ("task domain", "domain"),
        "module": ("module",),
        "thread": ("thread",),
    }
    table = pd.DataFrame({name: pd.array(grid.figures(name), "Int64") for name in figures})
    for name, choices in headings.items():
        cells = grid.texts(*choices)
        table[name] = [cell.strip() for cell in cells]
        table[f"{name}_depth"] = [len(cell) - len(cell.lstrip()) for cell in cells]
    table["module"] = table["module"].replace(["[Unknown]", "N/A"], "")
    table["gap"] = [not row for row in grid.rows]
    # The root of a top-down report, or a sum that a spreadsheet added.
    total = (table["function"] + table["stack"]).str.lower().eq("total") & (table["module"] == "")
    return table[~total].copy()


def _outermost(table: pd.DataFrame, depth: str) -> pd.DataFrame:
    """Without the rows that were unfolded in the GUI: they divide the time of the row above."""
    table = table[~table["gap"]]
    return table[table[depth] <= table[depth].cummin()].copy()


def _hotspots(result: Profile, table: pd.DataFrame) -> pd.DataFrame:
    table = _outermost(table, "function_depth")
    result.unlisted_ns = int(table.loc[table["function"] == OTHERS, "cpu_ns"].sum())
    table = table[~table["function"].isin(["", OTHERS])]
    return table.assign(frame=list(map(result.add, table["function"], table["module"])))


def _top_down(result: Profile, table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """Each row is a frame, one space deeper than its caller, with its self time."""
    table = table[table["stack"] != ""]
    path: list[tuple[int, int]] = []  # depth, frame
    frames = []
    for function, module, depth in zip(table["stack"], table["module"], table["stack_depth"], strict=True):
        while path and path[-1][0] >= depth:
            path.pop()
        frames.append(result.add(function, module, path[-1][1] if path else -1))
        path.append((depth, frames[-1]))
    return table.assign(frame=frames)[table[measures].any(axis=1)]


def _call_stacks(result: Profile, table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """A hotspot's row, then each of its stacks: callers, nearest first, with the stack's time on the first."""
    weighted = table[measures].any(axis=1)
    after_gap = table["gap"].shift(fill_value=True)
    table = table.assign(begins=weighted | after_gap | (table["function"] != ""))[~table["gap"]]
    hotspots: list[list[list[int]]] = []  # for each, the rows of each of its stacks, its own row first
    for row, function, begins in zip(table.index, table["function"], table["begins"], strict=True):
        if function:
            hotspots.append([[row]])
        elif hotspots and (begins or len(hotspots[-1]) == 1):
            hotspots[-1].append([row])
        elif hotspots:
            hotspots[-1][-1].append(row)
    names = dict(zip(table.index, zip(table["function"] + table["stack"], table["module"], strict=True), strict=True))
    values = dict(zip(table.index, table[measures].to_numpy("int64"), strict=True))
    samples = []
    for (own, *_), *stacks in hotspots:
        slack_ns = 500_000 * (len(stacks) + 1) * ("cpu_ns" in measures)  # text rounds to milliseconds
        rest = values[own] - sum(values[stack[0]] for stack in stacks)
        while rest[0] < -slack_ns:  # these stacks belong to a hotspot whose own row was damaged
            rest = rest + values[stacks.pop()[0]]
        shares = [(stack, values[stack[0]]) for stack in stacks]
        # The first stack takes the rounding error, so that the function's time stays VTune's. More has no known caller.
        shares.append((stacks[0] if stacks and rest[0] <= slack_ns else [], rest))
        for stack, share in shares:
            frame = -1
            for row in [*reversed(stack), own]:
                function, module = names[row]
                frame = result.add(function, module, frame)
            samples.append([frame, *share])
    return pd.DataFrame(samples, columns=["frame", *measures]).assign(task="", thread="")
