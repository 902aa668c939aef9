"""Asks OpenVINO for the outputs of one operation: their shapes, and their data if it is small."""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from itttrace.graph import Op, Partial, is_static
from itttrace.graph.library import openvino, reason
from itttrace.graph.shapes import spell
from itttrace.probe.snapshot import SMALL

Attributes = tuple[tuple[str, Any], ...]  # by name, in a form that can be a cache's key


class Known(NamedTuple):
    """What is known of a tensor without running the model."""

    type: str
    shape: Partial
    data: bytes | None = None

    def array(self) -> NDArray[Any]:
        dtype = _element_type(self).to_dtype()
        return np.frombuffer(self.data or b"", dtype).reshape(self.shape or ())


class Refusal(NamedTuple):
    """OpenVINO cannot build the operation. This is no exception, so that it is cached too."""

    reason: str


def evaluate(op: Op, inputs: tuple[Known, ...]) -> list[Known] | Refusal:
    attributes = tuple(
        (name, tuple(value) if isinstance(value, list) else value)
        for name, value in op.attributes.items()
    )
    return _evaluate(op.type, op.opset, attributes, inputs)


@lru_cache(maxsize=1 << 14)
def _evaluate(
    kind: str, opset: str, attributes: Attributes, inputs: tuple[Known, ...]
) -> list[Known] | Refusal:
    settings = {
        name: list(value) if isinstance(value, tuple) else value for name, value in attributes
    }
    try:
        sources = [_source(known) for known in inputs]
        node = _factory(opset).create(kind, [source.output(0) for source in sources], settings)
    except (RuntimeError, AttributeError, TypeError, ValueError) as error:
        return Refusal(reason(error))
    outputs = [_described(port) for port in node.outputs()]
    if all(known.data is not None for known in inputs) and all(map(_is_small, outputs)):
        return _with_data(node, inputs, outputs)
    return outputs


def _with_data(node: Any, inputs: tuple[Known, ...], outputs: list[Known]) -> list[Known]:
    ov = openvino()
    results = [ov.Tensor(port.get_element_type(), port.get_shape()) for port in node.outputs()]
    try:
        if not node.evaluate(results, [_tensor(known) for known in inputs]):
            return outputs
        return [
            output._replace(data=result.data.tobytes())
            for output, result in zip(outputs, results, strict=True)
        ]
    except RuntimeError:  # no reference implementation for this type
        return outputs


@cache
def _factory(opset: str) -> Any:
    return openvino()._pyopenvino.NodeFactory(opset)


def _source(known: Known) -> Any:
    """A node that stands for an input."""
    ov = openvino()
    if known.data is not None:
        return ov._pyopenvino.op.Constant(_tensor(known))
    return ov._pyopenvino.op.Parameter(_element_type(known), ov.PartialShape(spell(known.shape)))


def _tensor(known: Known) -> Any:
    ov = openvino()
    tensor = ov.Tensor(_element_type(known), ov.Shape(list(known.shape or ())))
    if known.data:
        content = tensor.data.reshape(-1).view(np.uint8)
        content[:] = np.frombuffer(known.data, np.uint8)
    return tensor


def _element_type(known: Known) -> Any:
    return getattr(openvino().Type, known.type)


def _described(port: Any) -> Known:
    element_type = port.get_element_type().to_string()
    shape = port.get_partial_shape()
    if shape.rank.is_dynamic:
        return Known(element_type, None)
    sizes = tuple(size.get_length() if size.is_static else -1 for size in shape)
    return Known(element_type, sizes)


def _is_small(known: Known) -> bool:
    return is_static(known.shape) and math.prod(known.shape or ()) <= SMALL
