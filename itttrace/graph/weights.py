"""Which tensors are constant, which stored constants make them up, and which operations run quantized."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from itttrace.graph import Graph, Op, Tensor, bits, is_float, walk
from itttrace.graph.formulas import MOVES, PRODUCTS
from itttrace.probe.snapshot import INDEX_TYPES, SMALL

NEVER_CONSTANT = ("Parameter", "ReadValue", "Assign", "Result", "RandomUniform", "Multinomial")
SCALING = ("Multiply", "Subtract", "Divide", "FakeQuantize", "FakeConvert")  # how compressed weights are restored


@dataclass(frozen=True)
class Weight:
    """A stored constant, or a fill such as ONNX's ConstantOfShape that stands for one."""

    tensor: Tensor
    learned: bool  # as opposed to a scale, a zero point, a range or a literal such as epsilon

    @property
    def storage(self) -> object:
        address = self.tensor.op.attributes.get("storage")
        return self.tensor if address is None else (address, self.tensor.type, prod(self.tensor.shape or ()))


@dataclass(frozen=True)
class Roles:
    constant: set[Op]  # the same in every inference, so folded at compilation
    shaping: set[Op]  # arithmetic on shapes
    integer: set[Op]  # computes on integers, or can because its inputs are quantized
    weights: dict[Op, list[Weight]]  # each weight once, with the first operation that uses it


@lru_cache(maxsize=4)
def roles(graph: Graph) -> Roles:
    found = Roles(set(), set(), set(), {})
    quantized: set[Op] = set()
    seen: set[object] = set()
    for op in walk(graph.ops):
        sources = {tensor.op for tensor in op.inputs}
        if _is_quantized(op, quantized, found.constant):
            quantized.add(op)
        if op.type not in NEVER_CONSTANT and (
            sources <= found.constant or (op.type == "ShapeOf" and op.inputs[0].static)
        ):
            found.constant.add(op)
            continue
        if op.type == "ShapeOf" or (sources and sources - found.constant <= found.shaping and _is_vector(op)):
            found.shaping.add(op)
            continue
        # The first input of a Select is its condition.
        operands = op.inputs[1:] if op.type == "Select" else op.inputs[:2]
        if operands and (
            not any(is_float(tensor.type) for tensor in operands)
            or (op.type in PRODUCTS and all(tensor.op in quantized for tensor in operands))
        ):
            found.integer.add(op)
        for port, tensor in enumerate(op.inputs):
            if tensor.op in found.constant and op.type != "ReadValue" and not _is_index(op, port):
                learned = port == 0 or op.type not in ("FakeQuantize", "FakeConvert", "Interpolate")
                for weight in stored(tensor, learned and not _rescales(op)):
                    if weight.storage not in seen:
                        seen.add(weight.storage)
                        found.weights.setdefault(op, []).append(weight)
    return found


def stored(tensor: Tensor, learned: bool = True) -> Iterator[Weight]:
    """The stored constants from which a constant tensor is computed."""
    pending, visited = [(tensor, learned)], set()
    while pending:
        tensor, learned = pending.pop()
        op = tensor.op
        if tensor in visited or op.type == "ShapeOf":
            continue
        visited.add(tensor)
        if op.type == "Constant" or _is_fill(op):
            yield Weight(tensor, learned and _elements(tensor) > 1)
            continue
        main = max(op.inputs, key=_elements, default=None)
        pending += [
            (source, learned and (op.type not in SCALING or source is main))
            for port, source in enumerate(op.inputs)
            if not _is_index(op, port)
        ]


def _elements(tensor: Tensor) -> int:
    return prod(tensor.shape or ()) if tensor.static else 0


def _is_fill(op: Op) -> bool:
    return op.type == "Broadcast" and _elements(op.inputs[0]) == 1 and op.inputs[1].op.type == "Constant"


def _is_vector(op: Op) -> bool:
    return all(len(tensor.shape or ()) <= 1 and _elements(tensor) <= SMALL for tensor in op.outputs) and (
        op.type != "Range" or op.outputs[0].static
    )


def _is_index(op: Op, port: int) -> bool:
    """Axes, shapes, masks and positions are not weights, though a quantized model has integer ones."""
    kind = op.inputs[port].type
    return kind in INDEX_TYPES and not (kind == "i32" and op.type in (*PRODUCTS, "Convert", "Subtract", "Add"))


def _rescales(op: Op) -> bool:
    """Whether an operation takes integers, or sums of their products, back to real values."""
    if op.type not in ("Multiply", "Subtract"):
        return False
    # Under dynamic quantization, the weights' scale is first multiplied by that of the activations.
    products = [op, *(reader for reader in op.readers if reader.type == "Multiply")]
    return any(
        tensor.op.type == "Convert" and not is_float(tensor.op.inputs[0].type) and tensor.op.inputs[0].op.inputs
        for product in products
        for tensor in product.inputs[:1]
    )


def _is_quantized(op: Op, quantized: set[Op], constant: set[Op]) -> bool:
    """Whether the output holds at most 256 levels, up to a scale and a zero point."""
    if op.type == "FakeQuantize":
        return bool(op.attributes.get("levels", 256) <= 256)
    if op.outputs and op.outputs[0].type[:1] in "iu" and bits(op.outputs[0].type) <= 8:
        return op.type != "Parameter"  # an image of bytes does not make a model quantized
    if op.type == "Concat":
        return all(tensor.op in quantized for tensor in op.inputs)
    scaled = op.type in ("Multiply", "Subtract") and op.inputs[1].op in constant
    return bool(op.inputs) and op.inputs[0].op in quantized and (scaled or op.type in MOVES or op.type == "MaxPool")
