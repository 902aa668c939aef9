"""Infers RUNS times, and keeps BYTES more after each. The model has 64 MB of weights if LAYERS is 0."""

import sys

import numpy as np
import openvino as ov
import openvino.opset13 as ops

runs, size, layers = map(int, sys.argv[1:])
x = data = ops.parameter([1, 4096], np.float32)
if not layers:
    x = ops.matmul(x, np.random.default_rng(0).random((4096, 4096), np.float32), False, True)
for _ in range(layers):
    x = ops.softmax(x, 1)
compiled = ov.Core().compile_model(ov.Model([x], [data], "hoarder"), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
request, kept = compiled.create_infer_request(), []
for _ in range(runs):
    request.infer([np.ones((1, 4096), np.float32)])
    if size:
        kept.append(b"x" * size)
