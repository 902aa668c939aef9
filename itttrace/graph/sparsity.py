"""The zeros among a model's weights."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from itttrace.graph import Graph, Op, Tensor, bits, is_float
from itttrace.graph.weights import roles

NF4_ZERO = 7  # the code of 0.0 in that type's table


def spared(graph: Graph, first_convolution: bool, fully_connected: bool) -> set[Op]:
    """The operations of those layers, with the additions of their biases."""
    constant = roles(graph).constant
    executed = [op for op in graph.ops if op not in constant]
    found = [op for op in executed if "Convolution" in op.type][:first_convolution]
    if fully_connected:
        found += [op for op in executed if op.type == "MatMul" and any(tensor.op in constant for tensor in op.inputs)]
    # ONNX's Gemm scales the product before it adds the bias.
    scaled = [reader for op in found for reader in op.readers if reader.type == "Multiply" and op.type == "MatMul"]
    return {*found, *(reader for op in (*found, *scaled) for reader in op.readers if reader.type == "Add")}


@lru_cache(maxsize=4096)
def zeros(tensor: Tensor, graph: Graph) -> int:
    """How many elements of a stored constant stand for 0: for quantized weights, those equal to their zero point."""
    if tensor.op.type != "Constant":  # a fill
        source = _constant_behind(tensor.op.inputs[0])
        return prod(tensor.shape or ()) * zeros(source, graph) if source else 0
    codes = _codes(tensor, graph)
    if tensor.type == "nf4":
        return int(np.count_nonzero(codes == NF4_ZERO))
    if is_float(tensor.type):  # all bits but the sign's are clear
        unsigned = codes.view(f"u{codes.itemsize}")
        return unsigned.size - int(np.count_nonzero(unsigned & ((1 << (bits(tensor.type) - 1)) - 1)))
    return int(np.count_nonzero(codes == _zero_point(tensor, graph)))


def _codes(tensor: Tensor, graph: Graph) -> NDArray[Any]:
    """The stored values, one to an element even for types narrower than a byte."""
    data: NDArray[Any] = graph.nodes[tensor.op].data
    width, shape = bits(tensor.type), tensor.shape or ()
    if width >= 8:
        return data.reshape(shape or 1)
    packed = data.reshape(-1).view(np.uint8)
    if width == 4:
        codes = np.stack([packed & 15, packed >> 4], axis=-1).view(np.int8)
        codes = (codes ^ 8) - 8 if tensor.type == "i4" else codes
    else:
        fields = np.unpackbits(packed)[: prod(shape) * width].reshape(-1, width)
        codes = np.packbits(fields, axis=-1) >> (8 - width)
    return codes.reshape(-1)[: prod(shape)].reshape(shape or 1)


def _zero_point(tensor: Tensor, graph: Graph) -> NDArray[Any] | int:
    shape = tensor.shape or ()
    while tensor.readers and tensor.readers[0].type == "Convert":
        tensor = tensor.readers[0].outputs[0]
    for op in tensor.readers:
        if op.type == "Subtract" and op.outputs[0].shape == shape and (point := _constant_behind(op.inputs[1])):
            return _codes(point, graph).reshape(op.inputs[1].shape or 1)
    return 0


def _constant_behind(tensor: Tensor) -> Tensor | None:
    while tensor.op.type in ("Convert", "Reshape", "Unsqueeze"):
        tensor = tensor.op.inputs[0]
    return tensor if tensor.op.type == "Constant" else None
