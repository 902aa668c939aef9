"""HETERO over CPU and CPUB, the same plugin again, which gets the operations in the arguments."""

import sys

import numpy as np
import openvino as ov
from small_models import f32_core, ops, split

random = np.random.default_rng(0)
image = ops.parameter([1, 8, 32, 32], np.float32, name="x")
x = image
for block in range(3):
    filters = ops.constant(random.random((8, 8, 3, 3), np.float32), name=f"conv{block}/weights")
    x = ops.convolution(x, filters, [1, 1], [1, 1], [1, 1], [1, 1], name=f"conv{block}")
    x = ops.relu(x, name=f"relu{block}")
    x = ops.avg_pool(x, [1, 1], [1, 1], [1, 1], [3, 3], True, name=f"pool{block}")

moved = sys.argv[1:]
their_weights = [f"{name}/weights" for name in moved]
compiled = split(f32_core(), ov.Model([x], [image], "split"), moved + their_weights)
for _ in range(4):
    compiled(random.random((1, 8, 32, 32), np.float32))
