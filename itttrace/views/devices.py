"""The rows that every timeline has for GPUs and NPUs, beneath the host's threads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np
import pandas as pd

from itttrace.analysis import Analysis
from itttrace.trace.devices import DeviceTrack, Starts, Work
from itttrace.trace.spans import Spans, SpanTable, Thread

DOUBTS = {
    Starts.MEASURED: "",
    Starts.ALIGNED: "offset estimated",
    Starts.END_TO_END: "starts not measured",
}


class Content(Enum):
    """What the spans of a row are."""

    DEVICES = auto()  # each for a stretch of calls that it served, as under AUTO
    LAYERS = auto()
    TASKS = auto()  # of one engine


@dataclass(frozen=True)
class DeviceRow:
    """The part of a track that one thread of the host handed over."""

    content: Content
    model: str  # its label
    host: Thread
    track: DeviceTrack

    @property
    def name(self) -> str:
        match self.content:
            case Content.DEVICES:
                return "device in use"
            case Content.LAYERS:
                return f"{self.track.device} layers"
            case Content.TASKS:
                return self.track.engine

    @property
    def doubt(self) -> str:
        """About its start times, in a few words."""
        return DOUBTS[self.track.starts]


def device_chunks(analysis: Analysis) -> Iterator[tuple[DeviceRow, Spans]]:
    """Row after row, with a model's layers before its engines. Labels index the track's `work`."""
    moves = dict(_moves(analysis.calls))
    for label, model in analysis.models.items():
        if label in moves:
            yield from _chunks(Content.DEVICES, label, moves[label])
        tracks = [track for track in analysis.device_tracks if track.model == model.key]
        for track in sorted(tracks, key=lambda track: bool(track.engine)):
            content = Content.TASKS if track.engine else Content.LAYERS
            yield from _chunks(content, label, track)


def _chunks(content: Content, model: str, track: DeviceTrack) -> Iterator[tuple[DeviceRow, Spans]]:
    for spans in track.chunks():
        yield DeviceRow(content, model, spans.thread, track), spans


def _moves(calls: pd.DataFrame) -> Iterator[tuple[str, DeviceTrack]]:
    """For each model whose calls did not all run on one device."""
    if "device" not in calls:
        return
    columns = ["model", "device", "pid", "submit_tid", "start_ns", "end_ns"]
    known = calls.loc[calls["timed"] & (calls["device"] != ""), columns]
    for label, own in known.groupby("model", observed=True):
        if own["device"].nunique() > 1:
            yield str(label), _stretches(own)


def _stretches(calls: pd.DataFrame) -> DeviceTrack:
    """They go with the thread that made the first call."""
    numbers, devices = pd.factorize(calls["device"])
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    table = SpanTable(
        pid=np.full(len(firsts), calls["pid"].iloc[0]),
        tid=np.full(len(firsts), calls["submit_tid"].iloc[0]),
        label=numbers[firsts],
        start=np.minimum.reduceat(calls["start_ns"].to_numpy(), firsts),
        end=np.maximum.reduceat(calls["end_ns"].to_numpy(), firsts),
    )
    work = [Work(str(device)) for device in devices]
    return DeviceTrack("", "", Starts.MEASURED, work, partial(table.chunks, None))
