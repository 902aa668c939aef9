"""The count and time of each ITT task, the largest self time first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itttrace.analysis import Analysis
from itttrace.tables.reported_tasks import reported_tasks
from itttrace.tables.selection import matcher, require_spans
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.devices import DeviceTrack
from itttrace.trace.durations import PERCENTILES, Durations
from itttrace.trace.intervals import Window
from itttrace.trace.nesting import nested
from itttrace.trace.spans import Flaws, Kind, Label, Mask, Spans
from itttrace.vocabulary import task_title

KEYS = ["domain", "name"]
MANY_SPANS = 1_000_000


def hotspots(
    analysis: Analysis,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    """With a window, only the part of each span that lies in it counts.

    The percentiles are of the whole spans that start in it.
    """
    trace = analysis.trace
    if trace.profile.has_task_totals and not trace.labels:
        table = reported_tasks(trace)
        unknown = pd.Series(pd.NA, table.frame.index, "Int64")
        table = replace(table, frame=table.frame.assign(**dict.fromkeys(PERCENTILES, unknown)))
    elif trace.device_tracks and not trace.labels:
        table = _of_devices(trace, Window.between(start_ns, end_ns))
    else:
        require_spans(trace, "hotspots")
        table = _ranked(_task_totals(trace, Window.between(start_ns, end_ns)))
    is_named = table.frame["name"].map(matcher(name)).astype(bool)
    return replace(table, frame=table.frame[is_named].reset_index(drop=True))


def quick_hotspots(analysis: Analysis, window: Window) -> Table:
    """For the summary. That of a large trace does not wait for percentiles, which take a sort."""
    trace = analysis.trace
    if trace.run.span_count <= MANY_SPANS:
        return hotspots(analysis, start_ns=window.start_ns, end_ns=window.end_ns)
    return _ranked(_task_totals(trace, window, with_percentiles=False))


@dataclass(frozen=True)
class _TrackSource:
    track: DeviceTrack

    def chunks(self, wanted: Mask | None) -> Iterator[Spans]:
        for spans in self.track.chunks():
            if chosen := spans if wanted is None else spans[wanted[spans.label]]:
                yield chosen

    def flaws(self) -> Flaws:
        return Flaws(open_spans=0)


def _of_devices(trace: Trace, window: Window) -> Table:
    """The layers, or else the engines' tasks: together, they would hold the same time twice."""
    layers = [track for track in trace.device_tracks if not track.engine]
    totals = []
    for track in layers or trace.device_tracks:
        labels = [Label(track.domain, work.name, Kind.OVERLAPPED) for work in track.work]
        totals.append(_task_totals(Trace(trace.run, labels, _TrackSource(track)), window))
    return _ranked(pd.concat(totals, ignore_index=True))


def _ranked(totals: pd.DataFrame) -> Table:
    self_ns = totals["self_ns"].astype(float)
    frame = totals.copy()
    frame["share"] = self_ns / (self_ns.sum() or np.nan)
    frame = frame[[*frame.columns.drop(list(PERCENTILES)), *PERCENTILES]]
    return Table(frame.iloc[np.argsort(-self_ns.to_numpy(), kind="stable")])


def _task_totals(trace: Trace, window: Window, with_percentiles: bool = True) -> pd.DataFrame:
    names = [(label.domain, task_title(label.domain, label.name)) for label in trace.labels]
    totals = pd.DataFrame(names, columns=KEYS)
    task_of_label = np.asarray(totals.groupby(KEYS, sort=False).ngroup(), np.int64)
    durations = Durations(trace, task_of_label)

    count = np.zeros(len(trace.labels), np.int64)
    total_ns = np.zeros_like(count)
    inner_ns = np.zeros(len(count) + 1, np.int64)  # the last entry is the root's
    for spans, nesting in nested(trace):
        duration = window.clip(spans.end) - window.clip(spans.start)
        np.add.at(count, spans.label[window.overlaps(spans.start, spans.end)], 1)
        np.add.at(total_ns, spans.label, duration)
        np.add.at(inner_ns, nesting.parent_label, duration)
        if with_percentiles:
            durations.add(spans if window.is_whole else spans[window.holds(spans.start)])

    totals["task"] = task_of_label
    totals["count"] = count
    totals["total_ns"] = total_ns
    totals["self_ns"] = (total_ns - inner_ns[:-1]).clip(min=0)
    totals = totals[count > 0].groupby([*KEYS, "task"], as_index=False, sort=False).sum()
    return totals.join(durations.frame(), on="task").drop(columns="task")
