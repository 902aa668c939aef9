"""What each stage added to the program's memory, the peak, and growth across steady inferences."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.counters import reasons, sampled
from itttrace.old_analysis.domains import Floats
from itttrace.old_analysis.stages import stage_spans
from itttrace.trace import Series, Trace, counters, once
from itttrace.trace.spans import Ints, Mask

GROWTH = "growth_bytes_per_inference"
SIZES = ["added_bytes", "anonymous_bytes", "resident_bytes", "peak_bytes", GROWTH]
BASES = ("measured", "interpolated", "too short to resolve")  # from the best to the worst
EXACT_NS = 20_000_000  # readings this close on both sides measure a stage; the probe may wait as long for a core
LATE_NS = 2_000_000  # a reading this soon after the last inference still belongs to it
MIN_READINGS = 4
MIN_GROWTH = 1_000_000  # bytes in all; allocators move by less than this on their own
GRID = 200  # points at which growth is fitted


def memory(trace: Trace) -> pd.DataFrame:
    """A row for each model and stage, of the process that ran it, and `total` for the whole tree of processes."""
    resident(trace)
    rows = _stages(trace)
    rates = [row[GROWTH] for row in rows if row.get(GROWTH) is not None]
    total = {"model": "", "stage": "total", "peak_bytes": _peak(trace)}
    total |= {GROWTH: max(rates, default=None), "basis": BASES[0]}
    table = pd.DataFrame([*rows, total], columns=["model", "stage", "count", *SIZES, "basis"])
    table[["count", *SIZES]] = table[["count", *SIZES]].astype(float).round().astype("Int64")
    notes = ["Anonymous is the part of what was added that no file backs: not code, mapped weights or the trace."]
    if max(rates, default=0):
        notes.insert(0, f"Memory grows by {units.size(max(rates))} with each steady inference.")
    elif (added := table.loc[table["stage"] == "infer", "added_bytes"].sum()) > MIN_GROWTH and rates:
        notes.insert(0, f"Memory rose by {units.size(added)} across steady inferences, but not at a sustained rate.")
    elif rates:
        notes.insert(0, "Memory does not grow across steady inferences.")
    else:
        notes.insert(0, "Too few samples among steady inferences to judge growth: run more of them.")
    if (table["basis"] == BASES[2]).any():
        notes.append("A stage too short to resolve gets its share of the change between two samples.")
    table.attrs = {"brief": list(table.columns.drop("count")), "notes": notes}
    return table


def resident(trace: Trace) -> Series:
    """Of the whole tree of processes."""
    series = sampled(trace, counters.RESIDENT)
    if series is None:
        why = reasons(trace, "memory") or f"this {trace.run.source} has no samples of it; use `itttrace run`"
        raise Unavailable(f"memory is unavailable: {why}")
    return series


def growth(trace: Trace) -> float | None:
    """Bytes for each steady inference, of the model under which memory grows fastest. None if it does not grow."""
    resident(trace)
    return max((row.get(GROWTH) or 0 for row in _stages(trace)), default=0) or None


def headline(trace: Trace) -> str | None:
    try:
        rate = growth(trace)
    except Unavailable:
        return None
    return f"Memory: peak {units.size(_peak(trace))}" + (
        f", growing by {units.size(rate)} an inference." if rate else "."
    )


def _peak(trace: Trace) -> float:
    names = (counters.PEAK, counters.RESIDENT, counters.PROCESS_RESIDENT)
    return max(float(series.value.max()) for series in trace.counters if series.name in names and series.unit)


@once
def _stages(trace: Trace) -> list[dict[str, Any]]:
    spans = stage_spans(trace)
    spans = spans[spans["stage"] != "callback"].assign(end_ns=spans["start_ns"] + spans["duration_ns"])
    setup = spans[spans["stage"] != "infer"]
    rows = []
    for (model, stage), group in spans.groupby(["model", "stage"], sort=False, observed=True, dropna=False):
        parts = []
        for _, own in group.groupby("pid"):
            pid = int(own["pid"].iloc[0])
            if whole := sampled(trace, counters.PROCESS_RESIDENT, pid):
                anonymous = sampled(trace, counters.PROCESS_ANONYMOUS, pid)
                if stage == "infer":
                    parts.append(_steady(whole, anonymous, own, setup[setup["pid"] == pid]))
                else:
                    parts.append(_setup(whole, anonymous, own))
        row = {"model": model, "stage": stage, "count": len(group)}
        for column in SIZES:
            known = [part[column] for part in parts if part.get(column) is not None]
            row[column] = (sum if column in SIZES[:2] else max)(known) if known else None
        rows.append(row | {"basis": max((part["basis"] for part in parts), key=BASES.index, default="unavailable")})
    return rows


def _setup(whole: Series, anonymous: Series | None, spans: pd.DataFrame) -> dict[str, Any]:
    start, end = spans["start_ns"].to_numpy(np.int64), spans["end_ns"].to_numpy(np.int64)
    end = np.maximum.accumulate(end)
    start = np.maximum(start, np.concatenate([start[:1], end[:-1]]))  # occurrences that overlap count once
    edges = np.concatenate([start, end])
    exact = all(
        (whole.time_ns.searchsorted(since) < whole.time_ns.searchsorted(since + EXACT_NS, "right")).all()
        for since in (start - EXACT_NS, end)
    )
    inside = _inside(whole, start, end)
    return {
        "added_bytes": (_at(whole, end) - _at(whole, start)).sum(),
        "anonymous_bytes": anonymous and (_at(anonymous, end) - _at(anonymous, start)).sum(),
        "resident_bytes": _at(whole, end)[-1],
        "peak_bytes": np.concatenate([whole.value[inside], _at(whole, edges)]).max(),
        "basis": BASES[0 if exact else 1 if inside.sum() >= 2 * len(start) else 2],
    }


def _steady(whole: Series, anonymous: Series | None, spans: pd.DataFrame, setup: pd.DataFrame) -> dict[str, Any]:
    """Includes what the program does between inferences, which is where it keeps their results.

    It goes by anonymous memory, because the collector's event files fill up meanwhile.
    """
    own = anonymous or whole
    # Another stage in the process ends a stretch: what a second model takes is not the first one's growth.
    stretches = spans.groupby(setup["start_ns"].to_numpy(np.int64).searchsorted(spans["start_ns"].to_numpy(np.int64)))
    start, end = stretches["start_ns"].min().to_numpy(np.int64), stretches["end_ns"].max().to_numpy(np.int64)
    # Nothing is interpolated from after the end, when the program may already be freeing its memory.
    last = own.time_ns[(own.time_ns.searchsorted(end + LATE_NS, "right") - 1).clip(min=0)]
    if not (seen := (last > start) & (last <= end + LATE_NS)).any():
        return {"basis": BASES[2]}
    added = (_at(own, last[seen]) - _at(own, start[seen])).sum()
    longest = int(stretches.size().to_numpy().argmax())
    ends = np.sort(spans["end_ns"].to_numpy(np.int64))
    during = (own.time_ns >= start[longest]) & (own.time_ns <= last[longest])
    return {
        "added_bytes": added,
        "anonymous_bytes": anonymous and added,
        "resident_bytes": _at(whole, last[seen])[-1],
        "peak_bytes": np.concatenate([whole.value[_inside(whole, start, end)], _at(whole, last[seen])]).max(),
        GROWTH: _rate(ends.searchsorted(own.time_ns[during], "right"), own.value[during]),
        "basis": BASES[1],
    }


def _rate(done: Ints, size: Floats) -> float | None:
    """Bytes for each inference `done`: 0 unless the growth is sustained, and None if there is too little to go by."""
    floor = pd.Series(size).groupby(done).min()
    if len(floor) < MIN_READINGS:
        return None
    x = np.linspace(done[0], done[-1], GRID)
    y = np.interp(x, floor.index, floor)
    # The median of all slopes (Theil and Sen) takes no notice of a warm-up, or of a spike.
    early, late = np.triu_indices(GRID, 1)
    slope = float(np.median((y[late] - y[early]) / (x[late] - x[early])))
    rise, residual = slope * (x[-1] - x[0]), y - slope * x
    noise = np.median(np.abs(residual - np.median(residual)))
    # A step raises the floor once, and a garbage collector's sawtooth never. A leak raises it to the end.
    floors = np.minimum.reduceat(y, [0, GRID // 4, GRID // 2, GRID * 3 // 4, GRID * 7 // 8])
    sustained = (np.diff(floors) > rise / 50).all()
    return slope if sustained and rise > max(MIN_GROWTH, 3 * noise) else 0.0


def _at(series: Series, time_ns: Ints) -> Floats:
    return np.interp(time_ns, series.time_ns, series.value)


def _inside(series: Series, start: Ints, end: Ints) -> Mask:
    """Which samples lie in one of these periods, whose starts and ends are each in order."""
    return start.searchsorted(series.time_ns, "right") > end.searchsorted(series.time_ns)
