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


Formula = Callable[[Op, Sequence[Shape], Shape], Work]  # of the shapes of the inputs and of the first output

# Operations that only move, pick or retype elements.
MOVES = frozenset(
    """Assign BatchToSpace Broadcast Concat Convert ConvertLike ConvertPromoteTypes DepthToSpace ExtractImagePatches Eye
    Gather GatherElements GatherND GatherTree Identity OneHot Pad Range ReadValue ReorgYolo Reshape Reverse
    ReverseSequence Roll ScatterElementsUpdate ScatterNDUpdate ScatterUpdate ShapeOf ShuffleChannels Slice SliceScatter
    SpaceToBatch SpaceToDepth Split Squeeze StridedSlice Tile Transpose Unsqueeze VariadicSplit PriorBox
    PriorBoxClustered""".split()  # noqa: SIM905
)
# Operations for each element of the output. A comparison or an elementary function is one.
ELEMENTWISE = {
    kind: count
    for count, kinds in {
        1: """Abs Acos Acosh Add Asin Asinh Atan Atanh Atan2 BitwiseAnd BitwiseLeftShift BitwiseNot BitwiseOr
           BitwiseRightShift BitwiseXor Ceiling Cos Cosh CumSum Divide Equal Erf ErfInv Exp Floor FloorMod Greater
           GreaterEqual IsFinite IsInf IsNaN Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogicalXor Maximum
           Minimum Mod Multiply Negative NotEqual Power Relu Round Select Sign Sin Sinh Sqrt Subtract Tan Tanh Xor""",
        2: "BatchNormInference Clamp PRelu SquaredDifference",
        3: "GRN NormalizeL2 RegionYolo Sigmoid SoftPlus SoftSign",
        4: "Elu HardSigmoid HSigmoid RMS Swish",
        5: "FakeConvert Gelu HSwish LogSoftmax Mish Selu Softmax",
        7: "FakeQuantize GroupNormalization I420toBGR I420toRGB NV12toBGR NV12toRGB",
    }.items()
    for kind in kinds.split()
}
# Operations for each element of the first input.
REDUCTIONS = {
    **dict.fromkeys(("ReduceMax", "ReduceMin", "ReduceSum", "ReduceProd", "ReduceMean"), 1),
    **dict.fromkeys(("ReduceLogicalAnd", "ReduceLogicalOr", "AdaptiveAvgPool", "AdaptiveMaxPool"), 1),
    **dict.fromkeys(("TopK", "NonZero", "Col2Im", "SegmentMax"), 1),
    **dict.fromkeys(("ReduceL1", "ReduceL2"), 2),
}
# The position of W, which R follows, and the operations for each hidden unit and step: biases, gates and state.
RECURRENT = {
    "RNNCell": (2, 2),
    "RNNSequence": (3, 2),
    "GRUCell": (2, 15),
    "GRUSequence": (3, 15),
    "LSTMCell": (3, 19),
    "LSTMSequence": (4, 19),
}
INTERPOLATION_TAPS = {"nearest": 0, "linear": 2, "linear_onnx": 2, "bilinear": 2, "bilinear_pillow": 2}  # or cubic: 4


def _convolution(weights: int, first_axis: int) -> Formula:
    return lambda op, inputs, output: Work(prod(output) * prod(inputs[weights][first_axis:]))


def _transposed_convolution(first_axis: int) -> Formula:
    """Each input element meets the whole kernel; counting by output would include the zeros between strides."""
    return lambda op, inputs, output: Work(prod(inputs[0]) * prod(inputs[1][first_axis:]))


def _matmul(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    transposed = op.attributes.get("transpose_a") and len(inputs[0]) > 1
    return Work(prod(output) * inputs[0][-2 if transposed else -1])


def _einsum(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """The operands are contracted from left to right."""
    left, arrow, result = op.attributes["equation"].replace(" ", "").partition("->")
    if not arrow:
        result = "..." + "".join(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
    sizes: dict[str | int, Count] = {}
    operands: list[set[str | int]] = []
    for term, shape in zip(left.split(","), inputs, strict=True):
        before, _, after = term.partition("...")
        axes: list[str | int] = [*before, *range(len(before + after) - len(shape), 0), *after]
        sizes |= {axis: largest(size, sizes.get(axis, 0)) for axis, size in zip(axes, shape, strict=True)}
        operands.append(set(axes))
    kept = {axis for axis in sizes if ("..." if isinstance(axis, int) else axis) in result}
    if len(operands) == 1:
        return Work(other=prod(sizes.values()) if operands[0] - kept else 0)
    macs = other = 0
    held = operands[0]
    for position, operand in enumerate(operands[1:], 2):
        met = held | operand
        held = met & kept.union(*operands[position:])
        products = prod(sizes[axis] for axis in met)
        macs, other = (macs, other + products) if held == met else (macs + products, other)
    return Work(macs, other)


def _attention(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """Both matrix products in full, causal or not, and for each score the scale, the mask and the softmax."""
    query, key, value = inputs[:3]
    scores = prod(output[:-1]) * key[-2]
    return Work(scores * (query[-1] + value[-1]), scores * (2 + ELEMENTWISE["Softmax"]))


def _recurrent(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    position, per_unit = RECURRENT[op.type]
    steps = prod(inputs[0][:-1])
    return Work(steps * (prod(inputs[position]) + prod(inputs[position + 1])), prod(output) * per_unit)


def _pool(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(output) * prod(op.attributes["kernel"]))


def _lrn(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """The sum of squares over the window, then scale, bias, power and division."""
    return Work(other=prod(output) * (2 * op.attributes["size"] ** prod(inputs[1]) + 4))


def _mvn(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(output) * (5 if op.attributes.get("normalize_variance", True) else 2))


def _interpolate(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """A multiplication and an addition for each neighbour, along the axes whose size changes."""
    taps = INTERPOLATION_TAPS.get(op.attributes["mode"], 4)
    resized = sum(before != after for before, after in zip(inputs[0], output, strict=True))
    return Work(other=prod(output) * 2 * taps**resized if taps else 0)


def _grid_sample(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(output) * 2 * INTERPOLATION_TAPS.get(op.attributes["mode"], 4) ** 2)


def _roi_align(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    """Bilinear samples for each bin. A ratio of 0 leaves their number to the data, and counts as one."""
    return Work(other=prod(output) * 8 * max(op.attributes["sampling_ratio"], 1) ** 2)


def _embedding_bag(op: Op, inputs: Sequence[Shape], output: Shape) -> Work:
    return Work(other=prod(inputs[1]) * prod(inputs[0][1:]))


PRODUCTS: dict[str, Formula] = {
    "Convolution": _convolution(1, 1),
    "BinaryConvolution": _convolution(1, 1),
    "DeformableConvolution": _convolution(2, 1),
    "GroupConvolution": _convolution(1, 2),
    "ConvolutionBackpropData": _transposed_convolution(1),
    "GroupConvolutionBackpropData": _transposed_convolution(2),
    "MatMul": _matmul,
    "Einsum": _einsum,
    "ScaledDotProductAttention": _attention,
    **dict.fromkeys(RECURRENT, _recurrent),
}
FORMULAS: dict[str, Formula] = {
    **PRODUCTS,
    **dict.fromkeys(ELEMENTWISE, lambda op, inputs, output: Work(other=ELEMENTWISE[op.type] * prod(output))),
    **dict.fromkeys(REDUCTIONS, lambda op, inputs, output: Work(other=REDUCTIONS[op.type] * prod(inputs[0]))),
    **dict.fromkeys(("MaxPool", "AvgPool"), _pool),
    **dict.fromkeys(("EmbeddingBagOffsets", "EmbeddingBagOffsetsSum", "EmbeddingSegmentsSum"), _embedding_bag),
    **dict.fromkeys(("EmbeddingBagPacked", "EmbeddingBagPackedSum"), _embedding_bag),
    "LRN": _lrn,
    "MVN": _mvn,
    "Interpolate": _interpolate,
    "GridSample": _grid_sample,
    "ROIAlign": _roi_align,
}
