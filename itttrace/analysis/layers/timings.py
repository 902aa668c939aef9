"""A row for each executed layer: what it is, and its time in each call or by the counters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.calls import measures
from itttrace.analysis.layers import groups
from itttrace.analysis.layers.counters import layer_counters
from itttrace.analysis.layers.devices import layer_devices, model_device
from itttrace.analysis.layers.events import NO_GROUP, LayerEvents
from itttrace.errors import Unavailable
from itttrace.trace.facts import Model, RuntimeLayer
from itttrace.trace.intervals import Window

FROM_EVENTS = "itt"
FROM_DEVICE = "device"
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


class _Inferences(NamedTuple):
    on_gpu: int | None
    elsewhere: int | None


def typed_keys(events: LayerEvents, models: dict[str, Model]) -> pd.DataFrame:
    """The events' keys with each layer's true type, which for many only the runtime graph has."""
    types = []
    nodes = {label: _Nodes(models[label]) for label in events.keys["model"].unique()}
    keys = events.keys[["model", "layer", "type", "device"]]
    for model, layer, kind, device in keys.itertuples(index=False):
        types.append(nodes[model].find(layer, kind, is_on_cpu=not device).type)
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
    completed = calls[measures.is_completed(calls)]
    rows = []
    for label, model in models.items():
        if not model.counters:
            continue
        own = measured[measured["named"] & (measured["model"] == label)]
        on_host = set(own["layer"][own["device"] == ""])
        has_gpu_kernels = own["device"].str.startswith("GPU") & (own["kernel"] == "")
        inferences = _inferences(model, completed[completed["model"] == label])
        for layer in layer_counters(model):
            is_gpus = vocabulary.is_gpu_kernel(layer.kernel)
            if is_gpus and layer.kernel != vocabulary.HOST_KERNEL and has_gpu_kernels.any():
                continue
            if not is_gpus and layer.name in on_host:
                continue
            runs = inferences.on_gpu if is_gpus else inferences.elsewhere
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
    sources = np.where(measured["device"] == "", FROM_EVENTS, FROM_DEVICE)
    profiles = [label for label, model in models.items() if model.is_profile]
    counted_sources = np.where(counted["model"].isin(profiles), FROM_DEVICE, FROM_COUNTERS)
    parts = [measured.assign(source=sources), counted.assign(source=counted_sources, device="")]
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


def _inferences(model: Model, completed: pd.DataFrame) -> _Inferences:
    """A batch counts once, as it does in the counters."""
    runs = completed.drop_duplicates("batch")
    every = len(runs) or model.counted
    on_gpu = int(runs["device"].astype(str).str.startswith("GPU").sum())
    if not model.chooses_device or on_gpu in (0, every):
        return _Inferences(every, every)
    return _Inferences(on_gpu, len(runs) - on_gpu)


def _descriptions(models: dict[str, Model], layers: pd.DataFrame) -> pd.DataFrame:
    devices = {label: layer_devices(models[label]) for label in layers["model"].unique()}
    nodes = {label: _Nodes(models[label]) for label in devices}
    rows = layers[["model", "layer", "type", "kernel", "device", "source"]].itertuples(index=False)
    found = []
    for label, name, kind, kernel, device, source in rows:
        model = models[label]
        node = nodes[label].find(name, kind, is_on_cpu=source == FROM_EVENTS)
        device = device or devices[label].get(name) or model_device(model)
        is_one_cpu = device.startswith("CPU") and "," not in device
        if source == FROM_EVENTS and not is_one_cpu:  # only the CPU plugin emits them
            device = "CPU"
        elif source == FROM_COUNTERS and vocabulary.is_gpu_kernel(kernel):
            device = model.device_of_kind("GPU")
        fused = ",".join(node.fused)
        found.append(Description(node.type, kernel or node.kernel, node.precision, device, fused))
    return pd.DataFrame(found, columns=list(Description._fields), dtype=str)


class _Nodes:
    """Finds a layer in the graph of the device that ran it: AUTO may have used two."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # All that is known of a GPU's layers if its runtime graph could not be had.
        self._counted = {
            counter.name: RuntimeLayer(counter.name, counter.type, counter.kernel)
            for counter in layer_counters(model)
            if vocabulary.is_gpu_kernel(counter.kernel)
        }

    def find(self, layer: str, kind: str, is_on_cpu: bool) -> RuntimeLayer:
        if is_on_cpu:
            node = (self._model.interim_runtime or self._model.runtime).get(layer)
        else:
            node = self._model.runtime.get(layer) or self._counted.get(layer)
        if node is None or (is_on_cpu and vocabulary.is_gpu_kernel(node.kernel)):
            return RuntimeLayer(layer, kind)
        return node
