"""A dynamic model, built in memory, called with each of the lengths in the arguments."""

import sys

import numpy as np
import openvino as ov
import openvino.opset13 as op

random = np.random.default_rng(0)
x = op.parameter([1, -1, 64], np.float32, name="x")
hidden = op.matmul(x, random.random((64, 32), np.float32), False, False, name="project")
scores = op.matmul(hidden, hidden, False, True, name="scores")
compiled = ov.compile_model(ov.Model([scores], [x], "lengths"), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
for length in map(int, sys.argv[1:]):
    compiled(random.random((1, length, 64), np.float32))
