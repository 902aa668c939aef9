"""The colour of each layer type and stage: the same in every plot, page and run.

The hues are those of Okabe and Ito and of Paul Tol, which stay apart for colour-blind readers.
There are more types than hues, so types share one where they seldom both matter in a model, and a
colour always comes with a name.
"""

from __future__ import annotations

import zlib

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
SKY = "#56b4e9"
VERMILION = "#d55e00"
PINK = "#cc79a7"
YELLOW = "#f0e442"
WINE = "#882255"
INDIGO = "#4433aa"
FOREST = "#225522"
MIST = "#bbe8dd"
GREY = "#aaaaaa"

_FAMILIES = {
    BLUE: "Convolution GroupConvolution BinaryConvolution ScaledDotProductAttention PagedAttention",
    ORANGE: "FullyConnected",
    GREEN: "Pooling AdaptivePooling ROIPooling ROIAlign MaxPool AvgPool MatMul Gemm RNNCell RNNSeq",
    SKY: "Subgraph",
    VERMILION: "Reorder",
    PINK: "Lrn LRN MVN RMS NormalizeL2",
    YELLOW: "Eltwise Math Add Multiply Relu",
    WINE: "Softmax LogSoftmax RoPE Interpolate",
    INDIGO: "Transpose Deconvolution LLMMLP",
    FOREST: "Convert FakeQuantize QKVProjection",
    MIST: "Concatenation Concat Split Gather StridedSlice",
    GREY: "Reshape ShapeOf Broadcast Range Unknown Input Output MemoryInput MemoryOutput",
}
_TYPES = {name.casefold(): colour for colour, names in _FAMILIES.items() for name in names.split()}
# For other types: not the colours of those that usually take the time.
_SPARE = (GREEN, PINK, YELLOW, WINE, INDIGO, FOREST, MIST)

_STAGES = {
    "read": GREEN,
    "convert": WINE,
    "compile": ORANGE,
    "import": YELLOW,
    "first_infer": VERMILION,
    "infer": BLUE,
    "callback": PINK,
}
_BUDGET_PARTS = {
    "startup": MIST,
    "read": _STAGES["read"],
    "compile": _STAGES["compile"],
    "layers": _STAGES["infer"],
    "inference": _STAGES["infer"],
    "outside_layers": SKY,
    "waiting": INDIGO,
    "user_tasks": PINK,
    "itttrace": YELLOW,
    "state": FOREST,
    "not_recorded": WINE,
}
_DEVICES = {"CPU": SKY, "GPU": INDIGO, "NPU": FOREST}
HOST_SIDE = {"enqueue": "#88ccaa", "wait": "#cfc6e6"}  # of a call on a GPU or an NPU
# Python's sampled functions, the largest first, and then all the others. No stage has these.
_FUNCTIONS = ("#aa4499", "#999933", "#cc6677", "#8877cc", "#a6761d", "#663333", "#d8c8b0")


def type_colour(layer_type: str) -> str:
    name = layer_type.casefold()
    if not name:
        return GREY
    if name in _TYPES:
        return _TYPES[name]
    checksum = zlib.crc32(name.encode(errors="replace"))  # hash() differs between processes
    return _SPARE[checksum % len(_SPARE)]


def stage_colour(stage: str) -> str:
    return _STAGES.get(stage, GREY)


def device_colour(device: str) -> str:
    """A second GPU has a colour of its own."""
    return _DEVICES.get(device.removesuffix(".0")) or type_colour(device)


def function_colour(rank: int) -> str:
    return _FUNCTIONS[min(rank, len(_FUNCTIONS) - 1)]


def budget_colour(part: str, function_rank: int | None = None) -> str:
    if function_rank is not None:
        return function_colour(function_rank)
    return _BUDGET_PARTS.get(part, GREY)
