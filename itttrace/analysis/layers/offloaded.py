"""Every run of every layer on a GPU or an NPU, with the call that it belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.analysis.calls.attribution import Attribution
from itttrace.analysis.layers.readings import PlacedReading, placed_readings
from itttrace.analysis.layers.runs import OUTSIDE_CALLS, LayerRuns, executions_by_thread
from itttrace.trace import Trace
from itttrace.trace.devices import Starts
from itttrace.trace.facts import Model
from itttrace.trace.offloads import Kernels, ReadLayer
from itttrace.trace.spans import CHUNK, Ints, Thread


class DeviceLayer(NamedTuple):
    model: str  # its label
    layer: str
    type: str
    kernel: str  # "" if only the runtime graph has it
    device: str


class DeviceRuns(NamedTuple):
    runs: LayerRuns  # whose thread is the host's that handed the work over
    starts: Starts


class DeviceReader:
    """Makes passes over the layers, which it numbers from `first_number` as they turn up."""

    def __init__(self, trace: Trace, attribution: Attribution, first_number: int) -> None:
        self._trace = trace
        self._attribution = attribution
        self._first_number = first_number
        self._numbers: dict[DeviceLayer, int] = {}
        self._labels = list(attribution.models)
        self._model_of_call = np.asarray(attribution.calls["model"].cat.codes, np.int64)
        self.readings = list(placed_readings(trace, attribution))
        self._last_layers = {
            label: _last_layers(model) for label, model in attribution.models.items()
        }

    def layers_met(self) -> list[DeviceLayer]:
        return list(self._numbers)

    def runs(self) -> Iterator[DeviceRuns]:
        yield from self._kernel_runs()
        yield from self._read_runs()

    def _kernel_runs(self) -> Iterator[DeviceRuns]:
        """Leaves out those that ran outside any call, as in compilation."""
        if not self._trace.offloads.kernels:
            return
        executions = executions_by_thread(self._attribution)
        is_layer = self._trace.select(lambda label: label.domain == vocabulary.GPU_ENQUEUE_DOMAIN)
        for source in self._trace.offloads.kernels:
            for kernels in source():
                if kernels.thread not in executions:
                    continue
                call = executions[kernels.thread].calls_at(kernels.enqueued)
                rows = np.flatnonzero((call != OUTSIDE_CALLS) & is_layer[kernels.label])
                if len(rows):
                    yield self._of_kernels(kernels, rows, call[rows])

    def _of_kernels(self, kernels: Kernels, rows: Ints, call: Ints) -> DeviceRuns:
        label_count = len(self._trace.labels)
        cells = self._model_of_call[call] * label_count + kernels.label[rows]
        distinct, firsts, which = np.unique(cells, return_index=True, return_inverse=True)
        numbers = np.empty(len(distinct), np.int64)
        for position in np.argsort(firsts):
            model, label = divmod(int(distinct[position]), label_count)
            primitive = ReadLayer(self._trace.labels[label].name, "", "")
            numbers[position] = self._number(self._labels[model], primitive, "GPU")
        runs = _in_start_order(
            kernels.thread, call, numbers[which], kernels.start[rows], kernels.duration[rows]
        )
        return DeviceRuns(runs, Starts.MEASURED if kernels.has_starts else Starts.END_TO_END)

    def _read_runs(self) -> Iterator[DeviceRuns]:
        def likeness(each: PlacedReading) -> tuple[Thread, str, tuple[ReadLayer, ...], Starts]:
            return each.reading.thread, each.reading.model, each.reading.layers, each.starts

        for (thread, _, layers, starts), alike in groupby(self.readings, likeness):
            placed = list(alike)
            label = self._labels[self._model_of_call[placed[0].call]]
            numbers = [self._number(label, layer, _kind(layer)) for layer in layers]
            step = max(CHUNK // len(layers), 1)
            for first in range(0, len(placed), step):
                some = placed[first : first + step]
                runs = _in_start_order(
                    thread,
                    call=np.repeat([each.call for each in some], len(layers)),
                    layer=np.tile(numbers, len(some)),
                    start=np.concatenate([each.start for each in some]),
                    duration=np.concatenate([each.reading.duration for each in some]),
                )
                yield DeviceRuns(runs, starts)

    def _number(self, label: str, layer: ReadLayer, kind: str) -> int:
        name = layer.name
        layer_type = layer.type
        if kind == "GPU":
            primitive = vocabulary.GpuPrimitive(name)
            name = self._last_layers[label].get(primitive.layer, primitive.layer)
            layer_type = layer_type or primitive.type
        device = self._attribution.models[label].device_of_kind(kind)
        found = DeviceLayer(label, name, layer_type, layer.kernel, device)
        return self._first_number + self._numbers.setdefault(found, len(self._numbers))


def busy_times(runs: LayerRuns) -> Ints:
    """What each run adds to the time in which its call keeps the device busy: they may overlap."""
    order = np.lexsort((runs.start, runs.call))
    end = (runs.start + runs.duration)[order]
    reach = pd.Series(end).groupby(runs.call[order]).cummax()
    covered = reach.groupby(runs.call[order]).shift(fill_value=0).to_numpy()
    added = np.empty(len(order), np.int64)
    added[order] = np.maximum(end - np.maximum(runs.start[order], covered), 0)
    return added


def _last_layers(model: Model) -> dict[str, str]:
    """By the name of its Result, which the GPU plugin gives to a layer that makes an output."""
    if model.runtime:
        return {node.primitive: node.name for node in model.runtime.values() if node.primitive}
    counted = {counter.name for counter in model.counters}
    return {
        node.name: node.inputs[0]
        for node in model.interim_runtime.values()
        if node.type == "Output" and node.name not in counted and counted & set(node.inputs)
    }


def _kind(layer: ReadLayer) -> str:
    return "NPU" if layer.kernel in vocabulary.NPU_ENGINES else "GPU"


def _in_start_order(
    thread: Thread, call: Ints, layer: Ints, start: Ints, duration: Ints
) -> LayerRuns:
    runs = LayerRuns(thread, call, layer, start, duration, self_time=duration)
    return runs[np.argsort(start, kind="stable")]
