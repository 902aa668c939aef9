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
    products = []
    if first_convolution:
        convolutions = [op for op in executed if "Convolution" in op.type]
        products += convolutions[:1]
    if fully_connected:
        matmuls = [op for op in executed if op.type == "MatMul"]
        products += [op for op in matmuls if not constant.isdisjoint(op.sources)]
    biases = [addition for op in products for addition in _bias_additions(op)]
    return {*products, *biases}


def _bias_additions(product: Op) -> list[Op]:
    unbiased = [product]
    if product.type == "MatMul":  # ONNX's Gemm scales the product before it adds the bias
        unbiased += [reader for reader in product.readers if reader.type == "Multiply"]
    return [reader for op in unbiased for reader in op.readers if reader.type == "Add"]


@lru_cache(maxsize=4096)
def zeros(tensor: Tensor, graph: Graph) -> int:
    """How many elements of a weight stand for 0: if it is quantized, those at its zero point."""
    if tensor.op.type != "Constant":  # a fill
        value = _constant_behind(tensor.op.inputs[0])
        if value is None:
            return 0
        return prod(tensor.shape or ()) * zeros(value, graph)
    codes = _codes(tensor, graph)
    if tensor.type == "nf4":
        return int(np.count_nonzero(codes == NF4_ZERO))
    if is_float(tensor.type):
        all_but_sign = (1 << (bits(tensor.type) - 1)) - 1
        magnitudes = codes.view(f"u{codes.itemsize}") & all_but_sign
        return int(magnitudes.size - np.count_nonzero(magnitudes))
    return int(np.count_nonzero(codes == _zero_point(tensor, graph)))


def _codes(tensor: Tensor, graph: Graph) -> NDArray[Any]:
    """The stored values, one to an element even for types narrower than a byte."""
    data: NDArray[Any] = graph.nodes[tensor.op].data
    shape = tensor.shape or (1,)
    if bits(tensor.type) < 8:
        packed = data.reshape(-1).view(np.uint8)
        data = _unpacked(packed, tensor.type, prod(shape))
    return data.reshape(shape)


def _unpacked(packed: NDArray[np.uint8], element_type: str, count: int) -> NDArray[Any]:
    width = bits(element_type)
    if width != 4:  # the first element is in the high bits
        fields = np.unpackbits(packed)[: count * width].reshape(-1, width)
        return np.packbits(fields, axis=-1) >> (8 - width)
    pairs = np.stack([packed & 0xF, packed >> 4], axis=-1)
    nibbles = pairs.view(np.int8).reshape(-1)[:count]
    if element_type == "i4":
        return (nibbles ^ 8) - 8  # extends the sign
    return nibbles


def _zero_point(tensor: Tensor, graph: Graph) -> NDArray[Any] | int:
    shape = tensor.shape or ()
    while tensor.readers and tensor.readers[0].type == "Convert":
        tensor = tensor.readers[0].outputs[0]
    for op in tensor.readers:
        if op.type == "Subtract" and op.outputs[0].shape == shape:
            subtracted = op.inputs[1]
            point = _constant_behind(subtracted)
            if point is not None:
                return _codes(point, graph).reshape(subtracted.shape or 1)
    return 0


def _constant_behind(tensor: Tensor) -> Tensor | None:
    while tensor.op.type in ("Convert", "Reshape", "Unsqueeze"):
        tensor = tensor.op.inputs[0]
    return tensor if tensor.op.type == "Constant" else None
