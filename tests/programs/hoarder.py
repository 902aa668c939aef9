"""`hoarder.py RUNS BYTES LAYERS`: keeps so many bytes more after each inference.

With 0 layers, the model is one matrix product with 64 MB of weights.
"""

import sys

import numpy as np
import openvino as ov
from small_models import f32_core, ops

WIDTH = 4096

runs, size, layers = map(int, sys.argv[1:])
data = ops.parameter([1, WIDTH], np.float32)
x = data
if not layers:
    # The array has no name, so that it is freed here and not counted as the program's memory.
    x = ops.matmul(x, np.random.default_rng(0).random((WIDTH, WIDTH), np.float32), False, True)
for _ in range(layers):
    x = ops.softmax(x, 1)

compiled = f32_core().compile_model(ov.Model([x], [data], "hoarder"), "CPU")
request = compiled.create_infer_request()
kept = []
for _ in range(runs):
    request.infer([np.ones((1, WIDTH), np.float32)])
    if size:
        kept.append(b"x" * size)
