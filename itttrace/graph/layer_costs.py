"""The cost of each layer of a compiled model: the arithmetic of the operations in it, and its bytes as it ran."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from itttrace.graph import (
    Count,
    Graph,
    Op,
    Sizes,
    Tensor,
    bits,
    byte_size,
    costs,
    is_float,
    is_static,
)
from itttrace.graph.fates import COPYING, Fates
from itttrace.graph.formulas import PRODUCTS
from itttrace.graph.weights import roles, stored
from itttrace.trace.facts import RuntimeLayer

SAME_SIZE = ("Reorder", "Convert", "Reshape", "Transpose", "Eltwise", "Subgraph", "MVN", "Softmax", "FakeQuantize")


class LayerCost(NamedTuple):
    flops: Count | None
    iops: Count | None
    weight_bytes: Count | None
    input_bytes: Count | None
    output_bytes: Count | None


def layer_costs(graph: Graph, sizes: Sizes, runtime: Mapping[str, RuntimeLayer], fates: Fates) -> dict[str, LayerCost]:
    arithmetic = costs.arithmetic(graph, sizes)
    # A dynamic model's runtime graph shows the shapes of some one call, so sizes have to come from the source graph.
    fixed = all(tensor.static and sizes.get(tensor) == tensor.shape for op in graph.ops for tensor in op.outputs)
    written: dict[str, list[Count] | None] = {}  # the elements of each output
    found = {}
    for name, members in fates.members.items():
        layer = runtime[name]
        read, results = _boundary(graph, members)
        if layer.output_shapes and all(map(is_static, layer.output_shapes)) and (fixed or _is_shape(layer, members)):
            written[name] = [prod(shape) for shape in layer.output_shapes]
        elif members and not (layer.type == "Transpose" and layer.inputs):  # which may have been moved past a resize
            parts = len(fates.layers[members[-1]])
            known = all(tensor in sizes for tensor in results)
            written[name] = [prod(sizes[tensor]) // parts for tensor in results] if known else None
        else:
            written[name] = _passed_on(layer, [written.get(source) for source in layer.inputs])

        if layer.inputs or layer.output_precisions:
            weights, inputs = _input_bytes(layer, fates, written, fixed)
            outputs = _bytes(written[name], layer.output_precisions)
        elif members:  # a layer known only by name
            weights = costs.weight_bytes(weight for tensor in _constants(graph, members) for weight in stored(tensor))
            inputs, outputs = costs.tensor_bytes(read, sizes), costs.tensor_bytes(results, sizes)
        else:
            weights = inputs = outputs = None
        if members and members[0].type == "Gather" and weights and (table := members[0].inputs[0]) not in read:
            rows = sizes.get(members[0].outputs[0])  # an embedding reads only the rows that it picks
            weights = None if rows is None else weights * prod(rows) // max(prod(sizes[table]), 1)
        found[name] = LayerCost(*_operations(layer, members, fates, arithmetic), weights, inputs, outputs)
    return found


def _operations(
    layer: RuntimeLayer, members: list[Op], fates: Fates, arithmetic: Mapping[Op, costs.Arithmetic | None]
) -> tuple[Count | None, Count | None]:
    if not members:
        return (0, 0) if COPYING.search(layer.type) else (None, None)
    flops = iops = 0
    for op in members:
        if (part := arithmetic[op]) is None:
            return None, None
        flops, iops = flops + part.flops // len(fates.layers[op]), iops + part.iops // len(fates.layers[op])
    # Other layers report the precision of their input, whatever they compute in.
    if (precision := computed_in(layer)) and any(op.type in (*PRODUCTS, "MaxPool", "AvgPool") for op in members):
        if is_float(precision):
            return flops + iops, 0
        if layer.input_precisions or not np.all(iops == 0):
            return 0, flops + iops
    return flops, iops


def computed_in(layer: RuntimeLayer) -> str:
    """The precision of a layer's first input. With compressed weights, OpenVINO reports theirs as the layer's."""
    return next(iter(layer.input_precisions), layer.precision)


def _passed_on(layer: RuntimeLayer, sources: list[list[Count] | None]) -> list[Count] | None:
    """The output elements of a layer that holds no operation of the model."""
    if not sources or not sources[0]:
        return None
    if layer.type == "Split":
        return [sources[0][0] // len(layer.output_shapes)] * len(layer.output_shapes)
    if layer.type == "Concatenation" and all(sources):
        return [sum(source[0] for source in sources if source)]
    return sources[0][:1] if layer.type in SAME_SIZE else None


def _is_shape(layer: RuntimeLayer, members: list[Op]) -> bool:
    return not members and layer.type not in SAME_SIZE and all(len(shape) <= 1 for shape in layer.output_shapes)


def _boundary(graph: Graph, members: list[Op]) -> tuple[list[Tensor], list[Tensor]]:
    """The activations that a group of operations takes from others, and those that it gives them."""
    inside = set(members)
    read = {tensor: None for op in members for tensor in costs.activations(graph, op)[0] if tensor.op not in inside}
    # A copy for the state, or a look at the shape, makes no layer write a tensor out.
    written = [
        tensor
        for op in reversed(members)
        for tensor in op.outputs
        if any(reader not in inside and reader.type not in ("Assign", "ShapeOf") for reader in tensor.readers)
    ]
    return list(read), written or [tensor for op in members[-1:] for tensor in op.outputs[:1]]


def _constants(graph: Graph, members: list[Op]) -> Iterable[Tensor]:
    return {tensor for op in members for tensor in op.inputs if tensor.op in roles(graph).constant}


def _input_bytes(
    layer: RuntimeLayer, fates: Fates, written: Mapping[str, list[Count] | None], fixed: bool
) -> tuple[Count | None, Count | None]:
    """Of constants, and of activations."""
    weights = 0
    inputs: Count | None = 0
    for source, shape, precision in zip(layer.inputs, layer.input_shapes, layer.input_precisions, strict=False):
        if source not in fates.members:
            weights += byte_size(shape, precision) if is_static(shape) else 0
        elif layer.type == "ShapeOf" or inputs is None:
            continue
        elif fixed and is_static(shape):
            inputs = inputs + byte_size(shape, precision)
        else:
            size = _bytes((written.get(source) or [])[:1] or None, [precision])
            inputs = None if size is None else inputs + size
    return weights, inputs


def _bytes(elements: list[Count] | None, precisions: Iterable[str]) -> Count | None:
    if elements is None:
        return None
    return sum((count * bits(precision) + 7) // 8 for count, precision in zip(elements, precisions, strict=False))
