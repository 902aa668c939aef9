"""A model's graph together with the input shapes that it was called with."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itttrace.analysis.inferences import inferences, input_shapes
from itttrace.analysis.models import by_label
from itttrace.errors import Error, Unavailable
from itttrace.graph import Count, Graph, Sizes, model_files
from itttrace.graph.fates import Fates, fates
from itttrace.graph.propagation import propagate
from itttrace.graph.shapes import find_input, spell_all
from itttrace.graph.sweep import sweep
from itttrace.trace import Trace, once
from itttrace.trace.facts import Model, RuntimeLayer, Shapes
from itttrace.trace.spans import Ints


@dataclass(eq=False)
class Workload:
    label: str
    model: Model
    graph: Graph
    calls: dict[str, Shapes]  # by the `shape` of the inferences table, in order of first use
    counts: list[int]  # of the calls with each

    @cached_property
    def sizes(self) -> Sizes:
        """With an entry for each of `calls` wherever they differ."""
        return sweep(self.graph, list(self.calls.values()))

    @cached_property
    def usual(self) -> Shapes:
        """The most frequent input shapes; the earliest of those."""
        return list(self.calls.values())[int(np.argmax(self.counts))]

    @cached_property
    def usual_sizes(self) -> Sizes:
        return propagate(self.graph, self.usual)

    def mean(self, values: Count) -> int:
        return round(np.average(values, weights=self.counts)) if np.ndim(values) else int(values)

    def positions(self, shapes: pd.Series) -> Ints:
        """Of these values of `shape` among `calls`; -1 for one that is not."""
        return pd.Index(list(self.calls)).get_indexer(pd.Index(shapes.astype(object)))

    def at(self, values: Count, positions: Ints) -> Ints:
        """The values at those positions; -1 where it is unknown."""
        if len(self.calls) == 1:
            return np.full(len(positions), values)
        return np.where(positions < 0, -1, np.broadcast_to(values, len(self.calls))[positions])

    def fates(self, timed: pd.DataFrame) -> tuple[dict[str, RuntimeLayer], Fates]:
        """The layers, of the runtime graph and otherwise of this table of layers, and the operations in each."""
        own = timed[timed["model"] == self.label]
        runtime = dict(self.model.runtime)
        for name, kind in zip(own["layer"], own["type"].fillna(""), strict=True):
            if name not in runtime and isinstance(name, str):
                runtime[name] = RuntimeLayer(name, kind)
        return runtime, fates(self.graph, runtime)


def graph_of(label: str, model: Model) -> Graph:
    if model.graph is None:
        raise Unavailable(f"the result holds no graph of {label}: supply its file with --model FILE")
    return model_files.load(model.graph)


def workload(trace: Trace, label: str) -> Workload:
    """Raises Error with the reason why the model's cost cannot be known."""
    if (Workload, label) not in trace.memo:
        model = by_label(trace)[label]
        graph = graph_of(label, model)
        dynamic = {op for op in graph.inputs.values() if not op.outputs[0].static}
        known = input_shapes(trace)
        counts = {
            shape: count
            for shape, count in _calls(trace).get(label, {}).items()
            if known.get(shape) and dynamic <= {find_input(graph, name) for name in known[shape]}
        }
        calls = {shape: known[shape] for shape in counts}
        if not calls:
            if dynamic and not model.shapes:
                raise Unavailable(
                    f"{label} is dynamic and no call recorded its input shapes: add --model FILE --shape SHAPES"
                )
            shapes = model.shapes or {name: op.outputs[0].shape or () for name, op in graph.inputs.items()}
            calls, counts = {spell_all(shapes): shapes}, {"": 1}
        trace.memo[Workload, label] = Workload(label, model, graph, calls, list(counts.values()))
    found: Workload = trace.memo[Workload, label]
    return found


def workloads(trace: Trace, labels: list[str]) -> tuple[list[Workload], list[str]]:
    """Of those models whose cost can be known, and a note on each other."""
    found, notes = [], []
    for label in labels:
        try:
            load = workload(trace, label)
            _ = load.sizes
            found.append(load)
        except Error as error:
            notes.append(f"No operation counts: {error}.")
    return found, list(dict.fromkeys(notes))


@once
def _calls(trace: Trace) -> dict[str, dict[str, int]]:
    """By model and shape, the number of inferences."""
    found: dict[str, dict[str, int]] = {}
    table = inferences(trace)
    sizes = table[~table["failed"]].groupby(["model", "shape"], sort=False, observed=True).size()
    for label, shape, count in sizes.reset_index().itertuples(index=False):
        found.setdefault(label, {})[shape] = count
    return found
