"""The rows of `hotspots` for a VTune report, which has only the totals of its tasks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.samples import OTHERS, OUTSIDE_TASKS, Offload, Profile

HOST = "host"
COLUMNS: dict[str, Any] = {
    "domain": str,
    "name": str,
    "count": "Int64",
    "total_ns": "Int64",
    "self_ns": "Int64",
    "share": float,
}
UNKNOWN_NESTING = (
    "No total and no shares: a task's time includes the tasks inside it, and the report does not "
    "say which those are. The result directory does."
)
LOST_ROWS = "No total and no shares: some rows of tasks could not be read."
ONLY_FLAGGED = (
    "No shares: this summary names only the tasks that VTune found fault with. "
    "`vtune -report hotspots -group-by computing-task` has all."
)


def reported_tasks(trace: Trace) -> Table:
    """With `device`, and its tasks before the host's, if the report tells of any."""
    host = host_tasks(trace)
    if not trace.profile.offload:
        return host
    device = device_tasks(trace)
    parts = [device.frame, host.frame]
    frame = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    return Table(frame, notes=[*device.notes, *host.notes])


def host_tasks(trace: Trace) -> Table:
    table = _host_tasks(trace)
    if trace.profile.offload:
        table.frame.insert(0, "device", HOST)
    return table


def _host_tasks(trace: Trace) -> Table:
    profile = trace.profile
    totals = profile.task_totals
    if totals is None or totals.empty:
        return Table(_in_columns(pd.DataFrame()), notes=list(_outside(profile)))
    has_self_times = totals["self_ns"].notna().all()
    has_cpu_times = totals["cpu_ns"].notna().any()
    time = "self_ns" if has_self_times else "total_ns"
    totals = totals.sort_values(time, ascending=False, kind="stable", ignore_index=True)

    if profile.lost_tasks:
        return Table(_in_columns(totals), notes=[LOST_ROWS, *_outside(profile)])
    if has_cpu_times and not profile.tasks_may_nest:
        return _by_cpu_time(totals, profile.outside_tasks_ns)
    if has_self_times:
        whole_ns = totals["self_ns"].sum() + profile.unlisted_tasks_ns
        note = f"Shares are of the tasks' {units.duration(whole_ns)} of self time."
        return _shared(totals, "self_ns", whole_ns, [note, *_outside(profile)])
    if elapsed_ns := trace.run.duration_ns:
        note = (
            f"The shares of the host's tasks are of the elapsed {units.duration(elapsed_ns)}. "
            "They do not add up, as tasks may nest or run at once."
        )
        return _shared(totals, "total_ns", elapsed_ns, [note, *_outside(profile)])
    return Table(_in_columns(totals), notes=[UNKNOWN_NESTING, *_outside(profile)])


def device_tasks(trace: Trace) -> Table:
    """A share is of all the tasks of that device. They do not nest."""
    offload = trace.profile.offload
    notes = [*_busy_times(offload, trace.run.duration_ns), *_transfers(offload)]
    tasks = offload.tasks
    if tasks is None:
        tasks = pd.DataFrame(columns=["device", "name", "total_ns"])
    elif offload.only_flagged:
        notes.append(ONLY_FLAGGED)
    elif offload.lost_tasks:
        notes.append(LOST_ROWS)
    else:
        time_ns = tasks["total_ns"].astype(float)
        tasks = tasks.assign(share=time_ns / time_ns.groupby(tasks["device"]).transform("sum"))
        notes += _device_wholes(tasks, trace.run.duration_ns)

    tasks = tasks[~tasks["name"].isin([OTHERS, OUTSIDE_TASKS])]
    tasks = tasks.sort_values(["device", "total_ns"], ascending=[True, False], ignore_index=True)
    frame = _in_columns(tasks.assign(domain=""))
    frame.insert(0, "device", tasks["device"])
    return Table(frame, notes=notes)


def _in_columns(totals: pd.DataFrame) -> pd.DataFrame:
    return totals.reindex(columns=list(COLUMNS)).astype(COLUMNS)


def _shared(totals: pd.DataFrame, time: str, whole_ns: int, notes: list[str]) -> Table:
    share = totals[time].astype(float) / (whole_ns or np.nan)
    return Table(_in_columns(totals.assign(share=share)), notes=notes)


def _by_cpu_time(totals: pd.DataFrame, outside_ns: int) -> Table:
    whole_ns = totals["cpu_ns"].sum() + outside_ns
    note = f"Shares are of {units.duration(whole_ns)} of CPU time"
    if len(totals) > 1:
        note += ", taking each sample to count for one task"
    if outside_ns:
        share = units.percent(outside_ns / whole_ns)
        note += f"; {units.duration(outside_ns)} ({share}) is outside any task"
    return _shared(totals, "cpu_ns", whole_ns, [f"{note}."])


def _outside(profile: Profile) -> Iterator[str]:
    if profile.outside_tasks_ns:
        yield f"{units.duration(profile.outside_tasks_ns)} of CPU time is outside any task."


def _busy_times(offload: Offload, elapsed_ns: int | None) -> Iterator[str]:
    """Engines work at once, so their times have no sum."""
    for engine, busy_ns in offload.busy_ns.items():
        sentence = f"GPU time: {units.duration(busy_ns)}"
        if elapsed_ns:
            share = units.percent(busy_ns / elapsed_ns)
            sentence += f", {share} of the elapsed {units.duration(elapsed_ns)}"
        yield f"{sentence} ({engine})." if engine else f"{sentence}."


def _transfers(offload: Offload) -> Iterator[str]:
    for device, size in offload.transferred_bytes.items():
        yield f"{units.size(size)} transferred between {device or 'the NPU'} and memory."


def _device_wholes(tasks: pd.DataFrame, elapsed_ns: int | None) -> Iterator[str]:
    for device, own in tasks.groupby("device"):
        whole_ns = own["total_ns"].sum()
        times = dict(zip(own["name"], own["total_ns"], strict=True))
        sentence = f"Shares on the {device!s} are of its tasks' {units.duration(whole_ns)}"
        if unlisted_ns := times.get(OTHERS):
            sentence += f"; {units.duration(unlisted_ns)} of it is in tasks that are not listed"
        if outside_ns := times.get(OUTSIDE_TASKS):
            sentence += f"; {units.duration(outside_ns)} of it is outside any task"
        yield f"{sentence}."
        if elapsed_ns and whole_ns > elapsed_ns:
            yield f"That is more than the elapsed time, so tasks on the {device!s} overlap."
