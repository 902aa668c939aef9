"""The shape of every tensor, given those of the inputs.

OpenVINO infers each operation's shapes, one operation at a time. Unlike `Model.reshape`, that needs no weights, gets
past operations that it does not know, takes state into account, and does a repeated block only once.
"""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from itttrace.errors import Error
from itttrace.graph import Body, Graph, Op, Partial, Sizes, Tensor, is_static
from itttrace.graph.model_files import openvino, reason
from itttrace.graph.shapes import find_input, spell, spell_all
from itttrace.probe.snapshot import SMALL
from itttrace.trace.facts import Shapes


class Known(NamedTuple):
    """What is known of a tensor without running the model."""

    type: str
    shape: Partial
    data: bytes | None = None


def propagate(graph: Graph, shapes: Shapes) -> Sizes:
    """Raises Error if the model cannot take these shapes. OpenVINO is imported only if they are new to the model."""
    given = {op: tuple(shape) for name, shape in shapes.items() if (op := find_input(graph, name))}
    sizing = _Pass(cached_length(shapes))
    try:
        sizing.run(graph.ops, {op: Known(op.outputs[0].type, shape) for op, shape in given.items()})
    except _Mismatch as mismatch:
        raise Error(f"the model cannot take {spell_all(shapes)}: {mismatch}") from None
    sizes: Sizes = {tensor: known.shape or () for tensor, known in sizing.known.items() if is_static(known.shape)}
    return sizes | {body: (trips,) for body, trips in sizing.trips.items()}


def cached_length(shapes: Shapes) -> int:
    """The tokens that a language model holds in its state: its mask covers those and the new ones."""
    mask, new = shapes.get("attention_mask", ()), shapes.get("input_ids") or shapes.get("inputs_embeds", ())
    return max(mask[1] - new[1], 0) if len(mask) == 2 and len(new) > 1 else 0


class _Mismatch(Exception):
    pass


class _Pass:
    def __init__(self, cached: int) -> None:
        self.cached = cached
        self.known: dict[Tensor, Known] = {}
        self.trips: dict[Body, int] = {}

    def run(self, ops: list[Op], given: dict[Op, Known]) -> None:
        declared = all(tensor.static for op in ops for tensor in op.outputs) and all(
            known.shape == op.outputs[0].shape for op, known in given.items()
        )
        for op in ops:
            if op.type == "Constant":
                data = bytes.fromhex(op.attributes["data"]) if "data" in op.attributes else None
                outputs = [Known(op.outputs[0].type, op.outputs[0].shape, data)]
            elif op.bodies:
                outputs = self._control_flow(op)
            elif op.type == "Parameter" and op in given:
                outputs = [given[op]]
            elif op.type in ("Result", "Assign"):
                outputs = [self.known[op.inputs[0]]]
            elif op.type == "Parameter" or declared:
                outputs = _declared(op.outputs)
            elif op.type == "ReadValue":
                outputs = [self._state(op)]
            else:
                outputs = self._operation(op)
            self.known.update(zip(op.outputs, outputs, strict=False))

    def _operation(self, op: Op) -> list[Known]:
        inputs = tuple(self.known[tensor] for tensor in op.inputs)
        if op.type == "ShapeOf" and is_static(shape := inputs[0].shape):
            data = np.array(shape, np.int32 if op.outputs[0].type == "i32" else np.int64)
            return [Known(op.outputs[0].type, data.shape, data.tobytes())]
        signature = (op.type, op.opset, _frozen(op))
        outputs = _infer(*signature, inputs)
        if not isinstance(outputs, str):
            return outputs
        # If the operation cannot be built as the model declares it either, the input shapes are not to blame.
        as_declared = tuple(
            known if tensor.op.type == "Constant" else Known(tensor.type, tensor.shape)
            for tensor, known in zip(op.inputs, inputs, strict=True)
        )
        if not isinstance(_infer(*signature, as_declared), str):
            shapes = " and ".join(spell(known.shape) for known in inputs)
            raise _Mismatch(f"{op.type} {op.name!r} gets {shapes} ({outputs})")
        unchanged = all(known.shape == tensor.shape for tensor, known in zip(op.inputs, inputs, strict=True))
        return [Known(tensor.type, tensor.shape if unchanged else None) for tensor in op.outputs]

    def _state(self, op: Op) -> Known:
        """A state has the shape of its initial value, except along an axis that starts empty and grows."""
        declared = op.outputs[0]
        initial = self.known[op.inputs[0]].shape if op.inputs else None
        if declared.static or initial is None:
            return Known(declared.type, declared.shape)
        return Known(declared.type, tuple(size or self.cached for size in initial))

    def _control_flow(self, op: Op) -> list[Known]:
        inputs = [self.known[tensor] for tensor in op.inputs]
        outputs = _declared(op.outputs)
        first = None if op.type == "TensorIterator" or not inputs[0].data else int(_array(inputs[0]).flat[0])
        branches: list[list[Known]] = []
        for which, body in enumerate(op.bodies):
            if op.type == "If" and first is not None and bool(first) == bool(which):
                self.trips[body] = 0
                continue
            trips = [1] if op.type == "If" else [first] if first is not None and 0 <= first < 2**31 - 1 else []
            given = {}
            for link in body.inputs:
                outer = inputs[link.port]
                if link.axis is not None and outer.shape is not None:
                    trips += [outer.shape[link.axis] // link.part] if outer.shape[link.axis] >= 0 else []
                    outer = outer._replace(shape=_along(outer.shape, link.axis, link.part))
                given[link.inner] = outer if op.type == "If" else outer._replace(data=None)
            self.run(body.ops, given)
            if trips:
                self.trips[body] = min(trips)
            for link in body.outputs:
                inner = self.known[link.inner.inputs[0]]
                if link.axis is not None and inner.shape is not None:
                    length = inner.shape[link.axis] * min(trips) if trips and inner.shape[link.axis] >= 0 else -1
                    inner = inner._replace(shape=_along(inner.shape, link.axis, length))
                outputs[link.port] = inner if op.type == "If" else inner._replace(data=None)
            branches.append(list(outputs))
        return [
            one if one == other else Known(tensor.type, one.shape if one.shape == other.shape else tensor.shape)
            for tensor, one, other in zip(op.outputs, branches[0], branches[-1], strict=True)
        ]


def _declared(tensors: list[Tensor]) -> list[Known]:
    return [Known(tensor.type, tensor.shape) for tensor in tensors]


def _along(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return tuple(size if at == axis % len(shape) else other for at, other in enumerate(shape))


def _frozen(op: Op) -> tuple[tuple[str, Any], ...]:
    return tuple((name, tuple(value) if isinstance(value, list) else value) for name, value in op.attributes.items())


def _array(known: Known) -> Any:
    return np.frombuffer(known.data or b"", getattr(openvino().Type, known.type).to_dtype()).reshape(known.shape or ())


@cache
def _factory(opset: str) -> Any:
    return openvino()._pyopenvino.NodeFactory(opset)


@lru_cache(maxsize=1 << 14)
def _infer(
    kind: str, opset: str, attributes: tuple[tuple[str, Any], ...], inputs: tuple[Known, ...]
) -> list[Known] | str:
    """The outputs of an operation, with their data if they are small and can be computed, or why it fails."""
    ov = openvino()
    try:
        types = [getattr(ov.Type, known.type) for known in inputs]
        tensors = [
            None if known.data is None else _tensor(known, type_) for known, type_ in zip(inputs, types, strict=True)
        ]
        sources = [
            ov._pyopenvino.op.Constant(tensor)
            if tensor is not None
            else ov._pyopenvino.op.Parameter(type_, ov.PartialShape(spell(known.shape)))
            for known, type_, tensor in zip(inputs, types, tensors, strict=True)
        ]
        listed = {name: list(value) if isinstance(value, tuple) else value for name, value in attributes}
        node = _factory(opset).create(kind, [source.output(0) for source in sources], listed)
    except (RuntimeError, AttributeError, TypeError, ValueError) as error:
        return reason(error)
    outputs = [
        Known(port.get_element_type().to_string(), _partial(port.get_partial_shape())) for port in node.outputs()
    ]
    if None not in tensors and all(is_static(out.shape) and math.prod(out.shape or ()) <= SMALL for out in outputs):
        results = [ov.Tensor(port.get_element_type(), port.get_shape()) for port in node.outputs()]
        try:
            if node.evaluate(results, tensors):
                return [out._replace(data=result.data.tobytes()) for out, result in zip(outputs, results, strict=True)]
        except RuntimeError:  # no reference implementation for this type
            pass
    return outputs


def _tensor(known: Known, element_type: Any) -> Any:
    tensor = openvino().Tensor(element_type, openvino().Shape(list(known.shape or ())))
    if known.data:
        tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(known.data, np.uint8)
    return tensor


def _partial(shape: Any) -> Partial:
    return None if shape.rank.is_dynamic else tuple(size.get_length() if size.is_static else -1 for size in shape)
