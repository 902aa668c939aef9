"""The colour of each layer type and stage: the same in every plot, page and run.

The hues are those of Okabe and Ito and of Paul Tol, which stay apart for colour-blind readers. There are more types
than hues, so types share one where they seldom both matter in a model, and a colour always comes with a name.
"""

from __future__ import annotations

import zlib

BLUE, ORANGE, GREEN, SKY, VERMILION, PINK = "#0072b2", "#e69f00", "#009e73", "#56b4e9", "#d55e00", "#cc79a7"
YELLOW, WINE, INDIGO, FOREST, MIST, GREY = "#f0e442", "#882255", "#4433aa", "#225522", "#bbe8dd", "#aaaaaa"

_FAMILIES = {
    BLUE: "Convolution GroupConvolution BinaryConvolution ScaledDotProductAttention PagedAttention",
    ORANGE: "FullyConnected",
    GREEN: "Pooling AdaptivePooling ROIPooling ROIAlign MaxPool AvgPool MatMul Gemm RNNCell RNNSeq",
    SKY: "Subgraph",
    VERMILION: "Reorder",
    PINK: "Lrn LRN MVN RMS NormalizeL2",
    YELLOW: "Eltwise Math Add Multiply Relu",
    WINE: "Softmax SoftMax LogSoftmax RoPE Interpolate",
    INDIGO: "Transpose Deconvolution LLMMLP",
    FOREST: "Convert FakeQuantize QKVProjection",
    MIST: "Concatenation Concat Split Gather StridedSlice",
    GREY: "Reshape ShapeOf Broadcast Range Unknown Input Output MemoryInput MemoryOutput",
}
_TYPES = {name.casefold(): colour for colour, names in _FAMILIES.items() for name in names.split()}
_SPARE = (GREEN, PINK, YELLOW, WINE, INDIGO, FOREST, MIST)  # not those of the types that usually take the time

_STAGES = {
    "read": GREEN,
    "convert": WINE,
    "compile": ORANGE,
    "import": YELLOW,
    "first_infer": VERMILION,
    "infer": BLUE,
    "callback": PINK,
}


def type_colour(layer_type: str) -> str:
    name = layer_type.casefold()
    if not name:
        return GREY
    return _TYPES.get(name) or _SPARE[zlib.crc32(name.encode(errors="replace")) % len(_SPARE)]


def stage_colour(stage: str) -> str:
    return _STAGES.get(stage, GREY)
