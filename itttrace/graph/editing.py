"""Changing an openvino.Model before it is compiled: fixing its input shapes, and cutting a part out of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from itttrace.errors import Error
from itttrace.graph import Graph, Op, Tensor
from itttrace.graph.model_files import from_model, nearest, openvino, reason
from itttrace.graph.propagation import propagate
from itttrace.graph.shapes import spell_all
from itttrace.graph.weights import roles
from itttrace.trace.facts import Shapes


def reshaped(graph: Graph, shapes: Shapes) -> Any:
    """A copy of the model with these input shapes. One with a growing state has to stay dynamic."""
    propagate(graph, shapes)  # which names the operation that a wrong shape breaks
    model = graph.model.clone()
    changed = {
        graph.model.get_parameter_index(graph.nodes[op]): list(shapes[name])
        for name, op in graph.inputs.items()
        if op.outputs[0].shape != shapes[name]
    }
    if changed and not any(op.type == "ReadValue" and not op.outputs[0].static for op in graph.ops):
        try:
            model.reshape({index: openvino().PartialShape(shape) for index, shape in changed.items()})
        except RuntimeError as error:
            raise Error(f"the model cannot take {spell_all(shapes)}: {reason(error)}") from None
    return model


def cut(whole: Graph, shapes: Shapes, first: Sequence[str], last: Sequence[str]) -> Any:
    """The operations from `first` to `last`, both included. Whatever else they read becomes an input."""
    graph = from_model(whole.model.clone())
    starts, ends = [_find(graph, name) for name in first], [_find(graph, name) for name in last]
    results = [op for op in graph.ops if op.type == "Result"]
    inside = _reach(ends or results, lambda op: (tensor.op for tensor in op.inputs))
    # What lies beyond the end need not fit the shapes.
    needed = [op for op in graph.ops if op in inside]
    sizes, role = propagate(Graph(needed), shapes), roles(graph)
    if starts:
        inside &= _reach(starts, lambda op: (reader for reader in op.readers if reader.type != "ShapeOf"))
    if stray := [op.name for op in (*starts, *ends) if op not in inside]:
        raise Error(f"no path leads from {', '.join(first)} to {', '.join(last) or 'an output'} through {stray[0]}")

    def port(tensor: Tensor) -> Any:
        return graph.nodes[tensor.op].output(tensor.op.outputs.index(tensor))

    def size(tensor: Tensor) -> list[int]:
        if tensor not in sizes:
            raise Error(f"cannot cut at {tensor.op.name}, whose size depends on the data: cut before or after it")
        return list(sizes[tensor])

    ops = openvino()._pyopenvino.op
    fixed = role.constant | role.shaping
    substitutes: dict[Tensor, Any] = {}
    parameters = []
    kept = [op for op in needed if op in fixed or (op in inside and op.type not in ("Parameter", "ReadValue"))]
    computed = set(kept)
    for op in kept:
        for position, tensor in enumerate(op.inputs):
            if tensor.op.type == "ShapeOf" and tensor.op.inputs[0] in sizes:
                dimensions = np.array(size(tensor.op.inputs[0]), np.int32 if tensor.type == "i32" else np.int64)
                substitutes[tensor] = ops.Constant(dimensions)
            elif tensor.op in computed or op.type == "ShapeOf":
                continue
            elif tensor not in substitutes:
                shape = openvino().PartialShape(size(tensor))
                parameter = substitutes[tensor] = ops.Parameter(port(tensor).get_element_type(), shape)
                name = tensor.op.name + (f":{port(tensor).get_index()}" if port(tensor).get_index() else "")
                parameter.set_friendly_name(name)
                parameter.output(0).get_tensor().set_names(port(tensor).get_names() or {name})
                parameters.append(parameter)
            graph.nodes[op].input(position).replace_source_output(substitutes[tensor].output(0))
    outputs = [tensor for op in ends for tensor in op.outputs if tensor.readers]
    outputs = outputs or [op.inputs[0] for op in results if op in inside]
    try:
        part = openvino().Model([port(tensor) for tensor in outputs], parameters, whole.model.get_friendly_name())
        part.validate_nodes_and_infer_types()
    except RuntimeError as error:
        raise Error(f"that part of the model cannot stand alone: {reason(error)}") from None
    return part


def _find(graph: Graph, name: str) -> Op:
    for op in graph.ops:
        if op.name == name or any(name in port.get_names() for port in graph.nodes[op].outputs()):
            if op in roles(graph).constant:
                raise Error(f"{name} is a constant: cut at an operation that depends on the model's inputs")
            return op.inputs[0].op if op.type == "Result" else op
    names = [op.name for op in graph.operations if op not in roles(graph).constant]
    raise Error(f"the model has no operation {name!r}: the nearest are {nearest(name, names)}")


def _reach(starts: Iterable[Op], neighbours: Callable[[Op], Iterable[Op]]) -> set[Op]:
    found, pending = set(starts), list(starts)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
