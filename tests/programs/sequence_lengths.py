"""A dynamic model, built in memory, called with each of the lengths in the arguments."""

import sys

import numpy as np
import openvino as ov
from small_models import f32_core, ops

random = np.random.default_rng(0)
x = ops.parameter([1, -1, 64], np.float32, name="x")
hidden = ops.matmul(x, random.random((64, 32), np.float32), False, False, name="project")
scores = ops.matmul(hidden, hidden, False, True, name="scores")
compiled = f32_core().compile_model(ov.Model([scores], [x], "lengths"), "CPU")
for length in map(int, sys.argv[1:]):
    compiled(random.random((1, length, 64), np.float32))
