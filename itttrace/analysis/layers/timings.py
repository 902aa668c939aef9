"""A row for each executed layer: what it is, and its time from ITT events or from the counters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.calls import measures
from itttrace.analysis.layers import groups
from itttrace.analysis.layers.devices import layer_devices, model_device
from itttrace.analysis.layers.events import NO_GROUP, LayerEvents
from itttrace.errors import Unavailable
from itttrace.trace.facts import Model, RuntimeLayer
from itttrace.trace.intervals import Window

FROM_EVENTS = "itt"
FROM_COUNTERS = "counters"
TIMES = ["count", "total_ns", "self_ns", "first_ns", "p50_ns", "p99_ns"]


class Description(NamedTuple):
    type: str
    kernel: str
    precision: str
    device: str
    fused: str


class _CountedLayer(NamedTuple):
    model: str
    layer: str
    type: str
    kernel: str
    runs: int | None
    total_ns: int
    first_ns: int | None


def typed_keys(events: LayerEvents, models: dict[str, Model]) -> pd.DataFrame:
    """The events' keys with each layer's true type, which for many only the runtime graph has."""
    types = []
    for model, layer, kind in events.keys[["model", "layer", "type"]].itertuples(index=False):
        node = models[model].runtime.get(layer)
        types.append(node.type if node else kind)
    return events.keys.assign(type=types)


def timings(models: dict[str, Model], calls: pd.DataFrame, events: LayerEvents) -> pd.DataFrame:
    """model, layer, the fields of Description, TIMES, mean_ns, share and source. Largest first."""
    measured = events.keys.join(events.times)
    counted = _counted(models, calls, measured)
    # Where the events give only types, the counters' names are worth more than their spread.
    measured = measured[measured["named"] | ~measured["model"].isin(counted["model"])]
    return _described(models, measured, counted, [])


def split_timings(
    models: dict[str, Model],
    calls: pd.DataFrame,
    events: LayerEvents,
    split: str | None,
    window: Window,
) -> pd.DataFrame:
    """As `timings`, of the calls that start in the window, and apart by a column of the calls."""
    group_of_call, values = pd.factorize(calls[split] if split else pd.Series(0, calls.index))
    chosen = window.holds(calls["start_ns"])
    times = events.times_by_group(np.where(chosen, group_of_call, NO_GROUP))
    measured = times.join(events.keys, on="key")

    counted = _counted(models, calls, measured)
    if len(counted) and not measured["named"].any():
        raise Unavailable(
            "these layer times are the counters' means over the whole run, and cannot be split"
        )
    if split is None:
        return _described(models, measured, counted[:0], [])
    measured[split] = np.asarray(values, object)[measured["group"]]
    return _described(models, measured, counted[:0], [split])


def counted_layer_ns(model: Model) -> int:
    """The time in layers of a mean inference, by the performance counters; 0 without them."""
    return sum(layer.mean_ns for layer in model.counters)


def _counted(models: dict[str, Model], calls: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """The layers that only the counters have timed."""
    named = measured[measured["named"]]
    known = set(zip(named["model"], named["layer"], strict=True))
    inferences = calls["model"][measures.is_completed(calls)].value_counts()
    rows = []
    for label, model in models.items():
        runs = inferences.get(label) or model.counted
        for layer in model.counters:
            if (label, layer.name) in known or layer.type in vocabulary.NOT_LAYERS:
                continue
            total_ns = layer.mean_ns * (runs or 1)
            rows.append(
                _CountedLayer(
                    label, layer.name, layer.type, layer.kernel, runs, total_ns, layer.first_ns
                )
            )
    counted = pd.DataFrame(rows, columns=list(_CountedLayer._fields))
    counted = counted.astype({"runs": "Int64", "total_ns": "Int64", "first_ns": "Int64"})
    return counted.rename(columns={"runs": "count"}).assign(self_ns=counted["total_ns"])


def _described(
    models: dict[str, Model], measured: pd.DataFrame, counted: pd.DataFrame, splits: list[str]
) -> pd.DataFrame:
    parts = [measured.assign(source=FROM_EVENTS, kernel=""), counted.assign(source=FROM_COUNTERS)]
    layers = pd.concat(parts, ignore_index=True)
    layers[list(Description._fields)] = _descriptions(models, layers)
    layers = layers.astype({"model": str, "layer": str, "source": str})
    layers = layers.astype(dict.fromkeys(TIMES, "Int64"))
    layers["mean_ns"] = groups.mean_times(layers)
    layers["share"] = groups.shares(layers)
    columns = [
        "model",
        *splits,
        "layer",
        *Description._fields,
        *TIMES,
        "mean_ns",
        "share",
        "source",
    ]
    return groups.largest_first(layers[columns])


def _descriptions(models: dict[str, Model], layers: pd.DataFrame) -> pd.DataFrame:
    devices = {label: layer_devices(models[label]) for label in layers["model"].unique()}
    rows = layers[["model", "layer", "type", "kernel", "source"]].itertuples(index=False)
    found = []
    for label, name, kind, kernel, source in rows:
        model = models[label]
        node = model.runtime.get(name) or RuntimeLayer(name, kind)
        device = devices[label].get(name) or _device_outside_graph(model, source)
        fused = ",".join(node.fused)
        found.append(Description(node.type, kernel or node.kernel, node.precision, device, fused))
    return pd.DataFrame(found, columns=list(Description._fields), dtype=str)


def _device_outside_graph(model: Model, source: str) -> str:
    """For a layer that the runtime graph lacks. Only the CPU plugin emits events of layers."""
    device = model_device(model)
    if source == FROM_EVENTS and not device.startswith("CPU"):
        return "CPU"
    return device
