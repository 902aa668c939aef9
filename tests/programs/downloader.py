"""Fails to read a model from each argument, then runs one and prints its arguments."""

import json
import sys
from contextlib import suppress

import numpy as np
import openvino as ov
from openvino import opset13 as ops

core = ov.Core()
for argument in sys.argv[1:]:
    if "://" in argument:  # OpenVINO takes it for a path, and repeats it in its error
        with suppress(RuntimeError):
            core.read_model(argument)

x = ops.parameter([1, 16, 56, 56], np.float32)
y = ops.convolution(x, np.full((16, 16, 3, 3), 0.01, np.float32), [1, 1], [1, 1], [1, 1], [1, 1])
compiled = core.compile_model(ov.Model(y, [x], "net"), "CPU")
for _ in range(5):
    compiled(np.ones((1, 16, 56, 56), np.float32))
print(json.dumps(sys.argv[1:]))
