"""HETERO over the CPU plugin and the same plugin again as CPUB, which gets the operations in the arguments."""

import sys
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as op

random = np.random.default_rng(0)
x = image = op.parameter([1, 8, 32, 32], np.float32, name="x")
for block in range(3):
    filters = op.constant(random.random((8, 8, 3, 3), np.float32), name=f"conv{block}/weights")
    x = op.convolution(x, filters, [1, 1], [1, 1], [1, 1], [1, 1], name=f"conv{block}")
    x = op.relu(x, name=f"relu{block}")
    x = op.avg_pool(x, [1, 1], [1, 1], [1, 1], [3, 3], True, name=f"pool{block}")
model = ov.Model([x], [image], "split")
for node in model.get_ops():
    node.get_rt_info()["affinity"] = "CPUB" if node.get_friendly_name().partition("/")[0] in sys.argv[1:] else "CPU"

core = ov.Core()
core.register_plugin(str(next(Path(ov.__file__).parent.glob("libs/*openvino_intel_cpu_plugin*"))), "CPUB")
compiled = core.compile_model(model, "HETERO:CPU,CPUB")
for _ in range(4):
    compiled(random.random((1, 8, 32, 32), np.float32))
