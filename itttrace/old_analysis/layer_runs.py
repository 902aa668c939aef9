"""Every run of every layer, with the inference that it belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.nesting import parents
from itttrace.trace import Trace, once
from itttrace.trace.spans import Ints, Mask, Spans


@dataclass(frozen=True)
class LayerRuns:
    """Of one thread, in start order."""

    pid: int
    tid: int
    inference: Ints  # a row of `inferences`
    layer: Ints  # a row of `layer_keys`
    start: Ints
    duration: Ints
    self_time: Ints  # less the layers in its body, for an If or a Loop


class Numbering:
    """Numbers the pairs of a row and a column as they turn up. The pages of pairs that never do are never touched."""

    def __init__(self, rows: int, columns: int) -> None:
        self.columns = columns
        self.numbers = np.zeros(rows * columns, np.int32)  # one more than the number
        self.cells = np.empty(0, np.int64)

    def __call__(self, row: Ints, column: Ints) -> Ints:
        cells = row * self.columns + column
        numbers = self.numbers.take(cells)
        if not numbers.all():
            new = pd.unique(cells[numbers == 0])
            self.numbers[new] = len(self.cells) + 1 + np.arange(len(new))
            self.cells = np.append(self.cells, new)
            numbers = self.numbers.take(cells)
        return np.subtract(numbers, 1, dtype=np.int64)

    def pairs(self) -> tuple[Ints, Ints]:
        return np.divmod(self.cells, max(self.columns, 1))


class _Layers:
    """The layer labels of a trace, and which of them each model has been seen to run."""

    def __init__(self, trace: Trace) -> None:
        found = attribution(trace)
        self.wanted = trace.select(lambda label: label.domain in (vocabulary.LAYER_DOMAIN, vocabulary.TYPE_ONLY_DOMAIN))
        self.executions = found.executions[found.executions["call"] >= 0]
        self.model_of = found.calls["model"].cat.codes.to_numpy().astype(np.int64)
        nameless = self.executions[~self.executions["name"].map(vocabulary.has_true_names).astype(bool)]
        self.nameless = set(found.calls["model"].iloc[nameless["call"]].unique())
        self.numbering = Numbering(len(found.models), int(self.wanted.sum()))
        self.complete = False


def layer_runs(trace: Trace) -> Iterator[LayerRuns]:
    """Layers that ran outside any inference, as in compilation, are left out, and so are those that never ended."""
    layers = _layers(trace)
    column = np.cumsum(layers.wanted) - 1
    values = layers.executions[["start", "end", "call"]].to_numpy(np.int64)
    threads = {
        thread: values[rows].T.copy() for thread, rows in layers.executions.groupby(["pid", "tid"]).indices.items()
    }
    for spans in _whole_families(trace.spans(layers.wanted)) if threads and layers.wanted.any() else ():
        if (spans.pid, spans.tid) not in threads:
            continue
        inference = _inferences(spans.start, *threads[spans.pid, spans.tid])
        if inference.min() < 0:
            spans, inference = spans[inference >= 0], inference[inference >= 0]
        if spans:
            layer = layers.numbering(layers.model_of.take(inference), column.take(spans.label))
            duration = spans.end - spans.start
            yield LayerRuns(spans.pid, spans.tid, inference, layer, spans.start, duration, _self_times(spans, duration))
    layers.complete = True


@once
def layer_keys(trace: Trace) -> pd.DataFrame:
    """model, layer, type, and `named`: false where events give only the type, which then stands in for the name."""
    from itttrace.old_analysis.models import by_label

    keys, models = _event_keys(trace).copy(), by_label(trace)
    nodes = [models[model].runtime.get(layer) for model, layer in zip(keys["model"], keys["layer"], strict=True)]
    keys["type"] = [node.type if node else kind for node, kind in zip(nodes, keys["type"], strict=True)]
    return keys


@once
def layer_names(trace: Trace) -> dict[str, set[str]]:
    return {str(model): set(keys["layer"]) for model, keys in _event_keys(trace).groupby("model")}


@once
def _layers(trace: Trace) -> _Layers:
    return _Layers(trace)


@once
def _event_keys(trace: Trace) -> pd.DataFrame:
    layers = _layers(trace)
    for _ in () if layers.complete else layer_runs(trace):
        pass
    models, columns = layers.numbering.pairs()
    labels, outers = list(attribution(trace).models), _outer_tasks(trace, layers.wanted)
    rows = []
    for model, number in zip(models.tolist(), np.flatnonzero(layers.wanted)[columns].tolist(), strict=True):
        domain, name, _, outer = trace.labels[number]
        kind = vocabulary.layer_type(name if domain == vocabulary.TYPE_ONLY_DOMAIN else outer or outers.get(number, ""))
        named = labels[model] not in layers.nameless
        rows.append((labels[model], name if named else kind or vocabulary.GENERIC_TYPE, kind, named))
    return pd.DataFrame(rows, columns=["model", "layer", "type", "named"]).astype({"named": bool})


def _outer_tasks(trace: Trace, layers: Mask) -> dict[int, str]:
    """Other collectors keep a layer's two tasks apart: its type is the task just before it."""
    types, found = trace.select(lambda label: label.domain == vocabulary.LAYER_TYPE_DOMAIN), np.full(len(layers), -1)
    apart = layers & trace.select(lambda label: label.domain == vocabulary.LAYER_DOMAIN and not label.outer)
    for spans in trace.spans(types | apart) if apart.any() else ():
        follows = np.flatnonzero(types[spans.label[:-1]] & apart[spans.label[1:]])
        found[spans.label[follows + 1]] = spans.label[follows]
    return {layer: trace.labels[found[layer]].name for layer in np.flatnonzero(found >= 0).tolist()}


def _inferences(times: Ints, start: Ints, end: Ints, call: Ints) -> Ints:
    """The call of the execution that each time lies in, or -1. Executions are far fewer, so they are looked up."""
    near = slice(
        max(int(np.searchsorted(start, times[0], "right")) - 1, 0), int(np.searchsorted(start, times[-1], "right"))
    )
    edges = np.maximum.accumulate(np.searchsorted(times, np.column_stack((start[near], end[near] + 1)).ravel()))
    owners = np.full(len(edges) + 1, -1)
    owners[1::2] = call[near]
    return np.repeat(owners, np.diff(edges, prepend=0, append=len(times)))


def _whole_families(chunks: Iterator[Spans]) -> Iterator[Spans]:
    """Move the edges of chunks so that a layer and the layers in its body come together."""
    held: Spans | None = None
    for spans in chunks:
        if spans.truncated.any() and not (spans := spans[~spans.truncated]):
            continue
        if held and (held.pid, held.tid) == (spans.pid, spans.tid):
            inside = int(np.searchsorted(spans.start, held.end.max()))
            if inside:
                held, spans = held.then(spans[:inside]), spans[inside:]
        if spans:
            if held:
                yield held
            held = spans
    if held:
        yield held


def _self_times(spans: Spans, duration: Ints) -> Ints:
    if (spans.start[1:] >= spans.end[:-1]).all():
        return duration
    parent = parents(spans.start, spans.end)
    inner = np.bincount(parent[parent >= 0], duration[parent >= 0], len(duration)).astype(np.int64)
    return np.asarray(np.maximum(duration - inner, 0), np.int64)
