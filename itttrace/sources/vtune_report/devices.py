"""What the analyses `gpu-offload`, `gpu-hotspots` and `npu` say of the work on a device."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pandas as pd

from itttrace.sources.vtune_report import columns, figures, summary
from itttrace.sources.vtune_report.grid import Grid, outermost
from itttrace.trace import Trace
from itttrace.trace.samples import Offload
from itttrace.units import plural

# As in "Hottest GPU Computing Tasks with Low Occupancy" and "… Bound by GPU L3 Bandwidth".
FLAGGED = re.compile(r"computing tasks (?:with|bound)", re.IGNORECASE)
KEYS = ["device", "name"]


def read(trace: Trace, grids: list[Grid], lines: list[str]) -> None:
    offload = Offload()
    for grid in grids:
        offload.busy_ns |= _engines(grid)
        offload.transferred_bytes |= _transfers(grid)
    if not offload.busy_ns and (gpu_ns := summary.gpu_time_ns(lines)) is not None:
        offload.busy_ns[""] = gpu_ns

    of_tasks = [grid for grid in grids if grid.has(columns.DEVICE_TASK) and grid.has_rows]
    if of_tasks:
        whole = [grid for grid in of_tasks if not FLAGGED.search(grid.caption)]
        offload.only_flagged = not whole
        offload.lost_tasks = any(grid.damaged for grid in whole)
        offload.tasks = _merged([_tasks(grid) for grid in whole or of_tasks])
    trace.profile.offload = offload

    if damaged := sum(grid.damaged for grid in grids):
        count = plural(damaged, "line")
        trace.notices.append(f"Left out: {count} of the device's work, cut off or not fitting.")


def _engines(grid: Grid) -> Iterator[tuple[str, int]]:
    if not grid.has(columns.ENGINE):
        return
    for name, busy_ns in zip(grid.row_names(), grid.figures(columns.GPU_TIME), strict=True):
        if busy_ns is not None:
            yield name, busy_ns


def _transfers(grid: Grid) -> Iterator[tuple[str, int]]:
    sizes = figures.sizes(grid.texts(columns.TRANSFERRED))
    for name, size in zip(grid.row_names(), sizes, strict=True):
        if size is not None:
            yield name, size


def _tasks(grid: Grid) -> pd.DataFrame:
    """A kernel has a row for each work size and SIMD width that it ran with."""
    table = grid.table([columns.DEVICE_TIME, columns.DEVICE_COUNT])
    table = outermost(table, columns.DEVICE_TASK)
    table = table.rename(columns={"device_task": "name", "device_ns": "total_ns", "runs": "count"})
    table = table[~table["name"].str.lower().isin(["", "total"])].dropna(subset="total_ns")
    is_npu = "NPU" in " ".join([grid.caption, *grid.titles]).upper()
    table["device"] = table["adapter"].replace("", "NPU" if is_npu else "GPU")
    return table.groupby(KEYS, sort=False)[["count", "total_ns"]].sum(min_count=1).reset_index()


def _merged(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A task that stands in several tables ran only once for all that."""
    return pd.concat(tables).groupby(KEYS, sort=False).max().reset_index()
