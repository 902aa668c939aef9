"""A model's graph together with the input shapes that it was called with."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itttrace.errors import Error, Unavailable
from itttrace.graph import Graph, Sizes, model_files
from itttrace.graph.fates import Fates, fates
from itttrace.graph.propagation import propagate
from itttrace.graph.shapes import find_input
from itttrace.graph.sweep import sweep
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.shapes import call_shapes, input_shapes
from itttrace.trace import Trace
from itttrace.trace.facts import Model, RuntimeLayer, Shapes
from itttrace.trace.spans import Ints, Mask

NO_GRAPH = "the result holds no graph of {}; --model FILE supplies one"


@dataclass(eq=False)
class Workload:
    label: str
    model: Model
    graph: Graph
    calls: dict[str, Shapes]  # by the `shape` of the inferences table, in order of first use
    shape_of_call: Ints  # for each inference of the trace, its position in `calls`, or -1

    @cached_property
    def sizes(self) -> Sizes:
        """With an entry for each of `calls` wherever they differ."""
        return sweep(self.graph, list(self.calls.values()))

    @cached_property
    def usual(self) -> Shapes:
        """The most frequent input shapes; the earliest of those."""
        return list(self.calls.values())[int(np.argmax(self.counts()))]

    @cached_property
    def usual_sizes(self) -> Sizes:
        return self.sizes if len(self.calls) == 1 else propagate(self.graph, self.usual)

    def counts(self, chosen: Mask | slice = slice(None)) -> Ints:
        """How many of the chosen inferences had each shape."""
        positions = self.shape_of_call[chosen]
        counts = np.bincount(positions[positions >= 0], minlength=len(self.calls))
        return np.maximum(counts, len(self.calls) == 1)

    def by_shape(self, values: Ints, kind: Ints | int, shapes: pd.Series) -> Ints:
        """From values by column, kind and call, those by column for each pair of kind and shape; -1 if unknown."""
        if len(self.calls) == 1:
            return values[:, kind, np.zeros(len(shapes), np.int64)]
        positions = pd.Index(list(self.calls)).get_indexer(pd.Index(shapes.astype(object)))
        return np.where(positions < 0, -1, values[:, kind, positions])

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
        raise Unavailable(NO_GRAPH.format(label))
    return model_files.load(model.graph)


def workload(trace: Trace, label: str) -> Workload:
    """Raises Error with the reason why the model's cost cannot be known."""
    if (Workload, label) not in trace.memo:
        model = by_label(trace)[label]
        graph = graph_of(label, model)
        dynamic = {op for op in graph.inputs.values() if not op.outputs[0].static}
        made, shapes, known = attribution(trace).calls, call_shapes(trace), input_shapes(trace)
        own = ((made["model"] == label) & ~made["failed"]).to_numpy()
        calls = {
            shape: known[shape]
            for shape in shapes[own].unique()
            if shape in known and dynamic <= {find_input(graph, name) for name in known[shape]}
        }
        if not calls and dynamic and not model.shapes:
            raise Unavailable(f"{label} is dynamic and its input shapes were not recorded: add --model FILE --shape")
        if not calls:
            calls[""] = model.shapes or {name: op.outputs[0].shape or () for name, op in graph.inputs.items()}
        positions = pd.Index(list(calls)).get_indexer(pd.Index(shapes.astype(object)))
        trace.memo[Workload, label] = Workload(label, model, graph, calls, np.where(own, positions, -1))
    found: Workload = trace.memo[Workload, label]
    return found


def workloads(trace: Trace, labels: list[str]) -> tuple[list[Workload], list[str]]:
    """Of those models whose cost can be known, and why that of the others cannot."""
    bare = [label for label in labels if by_label(trace)[label].graph is None]
    found, problems = [], [NO_GRAPH.format(", ".join(bare[:3]) + ", …" * (len(bare) > 3))] if bare else []
    for label in (label for label in labels if label not in bare):
        try:
            load = workload(trace, label)
            _ = load.sizes
            found.append(load)
        except Error as error:
            problems.append(str(error))
    return found, list(dict.fromkeys(problems))
