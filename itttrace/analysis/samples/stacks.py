"""What the call stack of a sample says."""

from __future__ import annotations

import re

import numpy as np

from itttrace.trace.samples import Frame
from itttrace.trace.spans import Mask

RUNTIME_MODULE = re.compile(r"(lib)?(tbb|openvino)", re.IGNORECASE)
# What VTune loads into the program: its collectors, and Pin with the libraries that Pin brings.
VTUNE_MODULE = re.compile(
    r"lib(dwarf|pin\d*dwarf|c-dynamic|m-dynamic|xed)\.so"
    r"|(lib)?(tpsstool|ittnotify_collector)\.(so|dll)"
    r"|pinbin|pinvm\.dll|amplxe-.*",
    re.IGNORECASE,
)


def call_stack(frames: list[Frame], innermost: int) -> list[str]:
    """The functions, root first."""
    functions = []
    row = innermost
    while row >= 0:
        functions.append(frames[row].function)
        row = frames[row].caller
    return functions[::-1]


def inside_runtime(frames: list[Frame]) -> Mask:
    """For each frame, whether it or any of its callers is code of OpenVINO or TBB."""
    inside: list[bool] = []
    for frame in frames:
        caller_is_inside = frame.caller >= 0 and inside[frame.caller]
        inside.append(caller_is_inside or bool(RUNTIME_MODULE.match(frame.module)))
    return np.array(inside, np.bool_)


def is_vtunes_own(module: str) -> bool:
    return bool(VTUNE_MODULE.fullmatch(module))
