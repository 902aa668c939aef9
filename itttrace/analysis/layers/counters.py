"""A model's mean counters, under the names by which its layers go in every table."""

from __future__ import annotations

from dataclasses import replace

from itttrace import vocabulary
from itttrace.trace.facts import LayerCounter, Model


def layer_counters(model: Model) -> list[LayerCounter]:
    return [*_listed(model), *hidden_counters(model)]


def hidden_counters(model: Model) -> list[LayerCounter]:
    """A GPU's reorder overwrites the counter of the layer that it is named after.

    The runtime graph still has that, but counts the last call twice.
    """
    listed = {counter.name for counter in _listed(model)}
    return [
        counter
        for counter in model.graph_counters
        if counter.name not in listed and counter.name + vocabulary.INPUT_REORDER in listed
    ]


def _listed(model: Model) -> list[LayerCounter]:
    found = []
    for counter in model.counters:
        is_gpus = vocabulary.is_gpu_kernel(counter.kernel)
        if is_gpus and counter.type == "Reorder":
            name = vocabulary.GpuPrimitive(counter.name).layer
            is_known = name in model.runtime or name.endswith(vocabulary.INPUT_REORDER)
            found.append(replace(counter, name=name) if is_known else counter)
        elif counter.type not in vocabulary.NOT_LAYERS:
            found.append(counter)
        elif is_gpus and counter.type == "Result":  # which converts the output
            found.append(replace(counter, type="Reorder"))
    return found
