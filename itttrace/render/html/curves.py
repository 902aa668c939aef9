"""What the timeline shows beneath its tracks: latency, power, memory, CPU use and the program's own counters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from itttrace.errors import Unavailable
from itttrace.old_analysis.energy import power
from itttrace.old_analysis.stages import stage_spans
from itttrace.render.html.grids import text
from itttrace.trace import Series, Trace, counters

MOST_CURVES, MOST_POINTS = 12, 3000
SAMPLED = {counters.RESIDENT: "resident memory", counters.CPU: "CPU use"}


def curves(trace: Trace) -> tuple[list[dict[str, Any]], list[str]]:
    """With notes on what was left out."""
    found = [(series, style) for series, style in _series(trace) if (series.time_ns >= 0).any()]
    shown, notes = found[:MOST_CURVES], []
    if any(len(series.value) > MOST_POINTS for series, _ in shown):
        notes.append(f"Curves of over {MOST_POINTS:,} points keep the lowest and highest of each stretch.")
    if len(found) > len(shown):
        notes.append(f"Only {len(shown)} of {len(found):,} curves are shown; --table counters has every counter.")
    return [_curve(series, style) for series, style in shown], notes


def _series(trace: Trace) -> Iterator[tuple[Series, str]]:
    """With each, how a point is to be read: alone, as holding until the next, or as the mean since the one before."""
    staged = stage_spans(trace)
    steady = staged[(staged["stage"] == "infer") & ~staged["failed"] & ~staged["truncated"]]
    for model in steady.groupby("model")["duration_ns"].sum().nlargest(2).index:
        own = steady[steady["model"] == model]
        yield Series(f"latency of {model}", "ns", own["start_ns"].to_numpy(), own["duration_ns"].to_numpy(float)), "dot"
    for series in trace.counters:
        if series.unit and series.name in SAMPLED:
            style = "since" if series.name == counters.CPU else "until"
            yield Series(SAMPLED[series.name], series.unit, series.time_ns, series.value), style
    with suppress(Unavailable):
        yield from ((series, "since") for series in power(trace))
    yield from ((series, "until") for series in trace.counters if not series.unit)


def _curve(series: Series, style: str) -> dict[str, Any]:
    time, value = series.time_ns[series.time_ns >= 0], series.value[series.time_ns >= 0]
    if len(value) > MOST_POINTS:
        width = -(-len(value) * 2 // MOST_POINTS)
        stretches = np.pad(np.nan_to_num(value), (0, -len(value) % width), "edge").reshape(-1, width)
        rows = np.unique(np.arange(0, stretches.size, width) + np.array([stretches.argmin(1), stretches.argmax(1)]))
        time, value = time[rows], value[rows]
    values = [float(f"{one:.7g}") if abs(one) < np.inf else None for one in value.tolist()]
    return {"name": text(series.name), "unit": series.unit, "style": style, "time": time.tolist(), "value": values}
