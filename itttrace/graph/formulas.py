"""The arithmetic of each type of operation. docs/cost.md states the same convention in words.

A formula only adds and multiplies dimensions, so that it also works on arrays of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from itttrace.graph import Count, Op, Shape, largest


class Work(NamedTuple):
    macs: Count = 0  # of convolutions and matrix products; each is two operations
    other: Count = 0


class Recurrence(NamedTuple):
    weights_port: int  # of W, which R follows
    per_unit: int  # operations for each hidden unit and step: biases, gates and state


# From an operation, the shapes of its inputs and the shape of its first output.
Formula = Callable[[Op, Sequence[Shape], Shape], Work]
# An axis of an Einsum: a letter, or a negative position among the axes that "..." stands for.
Axis = str | int


def _each(count: int, types: str) -> dict[str, int]:
    return dict.fromkeys(types.split(), count)


# Operations that only move, pick or retype elements.
MOVES = frozenset(
    """
    Assign BatchToSpace Broadcast Concat Convert ConvertLike ConvertPromoteTypes DepthToSpace
    ExtractImagePatches Eye Gather GatherElements GatherND GatherTree Identity OneHot Pad Range
    ReadValue ReorgYolo Reshape Reverse ReverseSequence Roll ScatterElementsUpdate
    ScatterNDUpdate ScatterUpdate ShapeOf ShuffleChannels Slice SliceScatter SpaceToBatch
    SpaceToDepth Split Squeeze StridedSlice Tile Transpose Unsqueeze VariadicSplit PriorBox
    PriorBoxClustered
    """.split()  # noqa: SIM905
)
_ELEMENTARY = """
    Abs Acos Acosh Add Asin Asinh Atan Atanh Atan2 BitwiseAnd BitwiseLeftShift BitwiseNot
    BitwiseOr BitwiseRightShift BitwiseXor Ceiling Cos Cosh CumSum Divide Equal Erf ErfInv Exp
    Floor FloorMod Greater GreaterEqual IsFinite IsInf IsNaN Less LessEqual Log LogicalAnd
    LogicalNot LogicalOr LogicalXor Maximum Minimum Mod Multiply Negative NotEqual Power Relu
    Round Select Sign Sin Sinh Sqrt Subtract Tan Tanh Xor
"""
# Operations for each element of the output. A comparison or an elementary function is one.
ELEMENTWISE = {
    **_each(1, _ELEMENTARY),
    **_each(2, "BatchNormInference Clamp PRelu SquaredDifference"),
    **_each(3, "GRN NormalizeL2 RegionYolo Sigmoid SoftPlus SoftSign"),
    **_each(4, "Elu HardSigmoid HSigmoid RMS Swish"),
    **_each(5, "FakeConvert Gelu HSwish LogSoftmax Mish Selu Softmax"),
    **_each(7, "FakeQuantize GroupNormalization I420toBGR I420toRGB NV12toBGR NV12toRGB"),
}
# Operations for each element of the first input.
REDUCTIONS = {
    **_each(1, "ReduceMax ReduceMin ReduceSum ReduceProd ReduceMean"),
    **_each(1, "ReduceLogicalAnd ReduceLogicalOr AdaptiveAvgPool AdaptiveMaxPool"),
    **_each(1, "TopK NonZero Col2Im SegmentMax"),
    **_each(2, "ReduceL1 ReduceL2"),
}
RECURRENT = {
    "RNNCell": Recurrence(weights_port=2, per_unit=2),
    "RNNSequence": Recurrence(weights_port=3, per_unit=2),
    "GRUCell": Recurrence(weights_port=2, per_unit=15),
    "GRUSequence": Recurrence(weights_port=3, per_unit=15),
    "LSTMCell": Recurrence(weights_port=3, per_unit=19),
    "LSTMSequence": Recurrence(weights_port=4, per_unit=19),
}
POOLS = ("MaxPool", "AvgPool")
EMBEDDING_BAGS = (
    "EmbeddingBagOffsets",
    "EmbeddingBagOffsetsSum",
    "EmbeddingSegmentsSum",
    "EmbeddingBagPacked",
    "EmbeddingBagPackedSum",
)
# The neighbours that an interpolation reads along one axis. Every other mode is cubic.
INTERPOLATION_TAPS = {"nearest": 0, **_each(2, "linear linear_onnx bilinear bilinear_pillow")}
CUBIC_TAPS = 4
PER_TAP = 2  # a multiplication and an addition


def _elementwise(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=ELEMENTWISE[op.type] * prod(output))


def _reduction(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=REDUCTIONS[op.type] * prod(inputs[0]))


def _convolution(weights_port: int = 1, grouped: bool = False) -> Formula:
    def formula(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
        return Work(macs=prod(output) * _filter_size(inputs[weights_port], grouped))

    return formula


def _transposed_convolution(grouped: bool = False) -> Formula:
    """Counted by input: counting by output would include the zeros between strides."""

    def formula(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
        return Work(macs=prod(inputs[0]) * _filter_size(inputs[1], grouped))

    return formula


def _filter_size(weights: Shape, grouped: bool) -> Count:
    """The elements of one filter, of weights that are [groups,] filters, channels, kernel..."""
    return prod(weights[2:] if grouped else weights[1:])


def _matmul(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    left = inputs[0]
    transposed = op.attributes.get("transpose_a") and len(left) > 1
    summed = left[-2] if transposed else left[-1]
    return Work(macs=prod(output) * summed)


def _einsum(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    terms, result = _einsum_equation(op.attributes["equation"])
    sizes: dict[Axis, Count] = {}
    operands = []
    for term, shape in zip(terms, inputs, strict=True):
        axes = _einsum_axes(term, len(shape))
        operands.append(set(axes))
        for axis, size in zip(axes, shape, strict=True):
            sizes[axis] = largest(size, sizes.get(axis, 0))

    kept: set[Axis] = set(result)
    if "..." in result:
        kept.update(axis for axis in sizes if isinstance(axis, int))
    if len(operands) > 1:
        return _contraction(operands, kept, sizes)
    if operands[0] <= kept:  # a transposition or a diagonal
        return Work()
    return Work(other=prod(sizes.values()))


def _einsum_equation(equation: str) -> tuple[list[str], str]:
    """The terms of the operands, and that of the result."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    if not arrow:
        unpaired = [letter for letter in left if letter.isalpha() and left.count(letter) == 1]
        result = "..." + "".join(unpaired)
    return left.split(","), result


def _einsum_axes(term: str, rank: int) -> list[Axis]:
    before, _, after = term.partition("...")
    unnamed = rank - len(before) - len(after)
    return [*before, *range(-unnamed, 0), *after]


def _contraction(operands: list[set[Axis]], kept: set[Axis], sizes: dict[Axis, Count]) -> Work:
    """The operands are contracted from left to right."""
    macs = 0
    other = 0
    held, *waiting = operands
    while waiting:
        met = held | waiting.pop(0)
        held = met & kept.union(*waiting)
        products = prod(sizes[axis] for axis in met)
        if held == met:  # nothing is summed
            other += products
        else:
            macs += products
    return Work(macs, other)


def _attention(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """Both matrix products count in full, causal or not."""
    query, key, value, *_ = inputs
    scores = prod(output[:-1]) * key[-2]
    per_score = 2 + ELEMENTWISE["Softmax"]  # after the scale and the mask
    return Work(macs=scores * (query[-1] + value[-1]), other=scores * per_score)


def _recurrent(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    port, per_unit = RECURRENT[op.type]
    steps = prod(inputs[0][:-1])
    weights = prod(inputs[port]) + prod(inputs[port + 1])
    return Work(macs=steps * weights, other=prod(output) * per_unit)


def _pool(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(output) * prod(op.attributes["kernel"]))


def _lrn(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """The sum of squares over the window, then scale, bias, power and division."""
    axes = prod(inputs[1])
    window = op.attributes["size"] ** axes
    return Work(other=prod(output) * (2 * window + 4))


def _mvn(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    per_element = 5 if op.attributes.get("normalize_variance", True) else 2
    return Work(other=prod(output) * per_element)


def _taps(op: Op) -> int:
    return INTERPOLATION_TAPS.get(op.attributes["mode"], CUBIC_TAPS)


def _interpolate(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """Neighbours count only along the axes whose size changes."""
    taps = _taps(op)
    if not taps:
        return Work()
    resized = sum(before != after for before, after in zip(inputs[0], output, strict=True))
    return Work(other=prod(output) * PER_TAP * taps**resized)


def _grid_sample(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(output) * PER_TAP * _taps(op) ** 2)


def _roi_align(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    # A ratio of 0 leaves the number of samples in a bin to the data, and counts as one.
    samples = max(op.attributes["sampling_ratio"], 1) ** 2
    per_sample = PER_TAP * INTERPOLATION_TAPS["bilinear"] ** 2
    return Work(other=prod(output) * samples * per_sample)


def _embedding_bag(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    table, indices, *_ = inputs
    return Work(other=prod(indices) * prod(table[1:]))


PRODUCTS: dict[str, Formula] = {
    "Convolution": _convolution(),
    "BinaryConvolution": _convolution(),
    "DeformableConvolution": _convolution(weights_port=2),
    "GroupConvolution": _convolution(grouped=True),
    "ConvolutionBackpropData": _transposed_convolution(),
    "GroupConvolutionBackpropData": _transposed_convolution(grouped=True),
    "MatMul": _matmul,
    "Einsum": _einsum,
    "ScaledDotProductAttention": _attention,
    **dict.fromkeys(RECURRENT, _recurrent),
}
FORMULAS: dict[str, Formula] = {
    **PRODUCTS,
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys(POOLS, _pool),
    **dict.fromkeys(EMBEDDING_BAGS, _embedding_bag),
    "LRN": _lrn,
    "MVN": _mvn,
    "Interpolate": _interpolate,
    "GridSample": _grid_sample,
    "ROIAlign": _roi_align,
}
