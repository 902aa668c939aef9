"""The tracks of the devices that ran the calls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.layers.events import LayerEvents
from itttrace.trace import Trace
from itttrace.trace.devices import DeviceTrack, Starts, Work
from itttrace.trace.facts import Model
from itttrace.trace.spans import Mask, Spans, Thread


def layer_tracks(
    models: dict[str, Model], events: LayerEvents, keys: pd.DataFrame
) -> Iterator[DeviceTrack]:
    """One for each model, device and kind of starts. `keys` are the events' with their types."""
    work = list(map(Work, keys["layer"], keys["type"]))
    is_on_host = keys["kernel"] == vocabulary.HOST_KERNEL
    for starts, numbers in events.numbers_by_starts.items():
        met = keys[keys.index.isin(numbers) & ~is_on_host]
        for _, own in met.groupby(["model", "device"], sort=False):
            chunks = partial(_chunks, events, starts, keys.index.isin(own.index))
            model = models[own["model"].iloc[0]]
            yield DeviceTrack(own["device"].iloc[0], model.key, starts, work, chunks)


def engine_tracks(trace: Trace, events: LayerEvents) -> Iterator[DeviceTrack]:
    """An NPU's own profile of each model's last call, with its first task at that of the layers."""
    placed = {id(each.reading): each for each in events.readings}
    for reading, tracks in trace.offloads.profiles:
        if id(reading) not in placed:
            continue
        each = placed[id(reading)]
        first_ns = int(each.start.min())
        for track in tracks:
            if track.engine:
                chunks = partial(_moved, track, reading.thread, first_ns)
                yield replace(track, starts=Starts.ALIGNED, chunks=chunks)


def _moved(track: DeviceTrack, thread: Thread, by_ns: int) -> Iterator[Spans]:
    for spans in track.chunks():
        yield Spans(*thread, spans.label, spans.start + by_ns, spans.end + by_ns, spans.truncated)


def _chunks(events: LayerEvents, starts: Starts, wanted: Mask) -> Iterator[Spans]:
    for every, how in events.device_runs():
        runs = every[wanted[every.layer]]
        if how == starts and len(runs.layer):
            never_cut = np.zeros(len(runs.layer), np.bool_)
            yield Spans(*runs.thread, runs.layer, runs.start, runs.start + runs.duration, never_cut)
